//! An action that posts to `input.url`, if there is one, and returns its idempotency key.

use setpoint_sdk::prelude::*;

#[derive(Deserialize, JsonSchema)]
struct Input {
    url: Option<String>,
}

#[action]
fn ping(run: Run<Input>) -> Result<Value, Failure> {
    if let Some(url) = run.input.url {
        http::Request::new("POST", url).send()?.success()?;
    }
    Ok(json!({"key": run.idempotency_key}))
}
