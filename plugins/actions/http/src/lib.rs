//! A step that makes one HTTP request.

mod body;

use std::collections::BTreeMap;

use setpoint_sdk::http::{Part, Request, Response};
use setpoint_sdk::prelude::*;

/// A larger body is left out of the output.
const MAX_BODY_BYTES: usize = 24 << 10;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Input {
    /// POST with a body, and else GET, unless given.
    #[schemars(regex(pattern = "^[A-Z]+$"))]
    method: Option<String>,
    #[schemars(extend("format" = "uri"))]
    url: String,
    #[serde(default)]
    headers: BTreeMap<String, String>,
    /// Headers whose values come from Secrets.
    #[serde(default)]
    secret_headers: BTreeMap<String, SecretHeader>,
    /// Sent as JSON.
    body: Option<Value>,
    /// Fields of the body, such as `/password`, whose values come from Secrets.
    #[serde(default)]
    secret_fields: BTreeMap<String, Secret>,
    /// The statuses that count as success. Any 2xx unless given.
    #[serde(default)]
    expect: Vec<u16>,
    /// Whether sending it twice has one effect, as when the server honours `Idempotency-Key`. True of GET and HEAD.
    idempotent: Option<bool>,
    /// 20 unless given.
    #[schemars(range(min = 1, max = 20))]
    timeout_seconds: Option<u32>,
}

#[derive(Deserialize, JsonSchema)]
struct Secret {
    name: String,
    key: String,
}

#[derive(Deserialize, JsonSchema)]
struct SecretHeader {
    /// Such as `Bearer `.
    #[serde(default)]
    prefix: String,
    name: String,
    key: String,
}

impl Input {
    fn method(&self) -> &str {
        let has_body = self.body.is_some() || !self.secret_fields.is_empty();
        (self.method.as_deref()).unwrap_or(if has_body { "POST" } else { "GET" })
    }

    fn is_idempotent(&self) -> bool {
        (self.idempotent).unwrap_or(matches!(self.method(), "GET" | "HEAD"))
    }
}

fn request(run: &Run<Input>) -> Result<Request, Failure> {
    let input = &run.input;
    let mut request = Request::new(input.method(), &input.url);
    request.timeout_ms = input.timeout_seconds.map(|seconds| seconds * 1000);
    for (name, value) in &input.headers {
        request = request.header(name, value.as_str());
    }
    for (name, header) in &input.secret_headers {
        let secret = SecretRef::new(&header.name, &header.key);
        request = request.header(name, [Part::from(&*header.prefix), secret.into()]);
    }
    let mut usual = vec![
        ("idempotency-key", &*run.idempotency_key),
        ("accept", "application/json"),
    ];
    if let Some(text) = body::text(input.body.as_ref(), &input.secret_fields)? {
        request = request.body(text);
        usual.push(("content-type", "application/json"));
    }
    for (name, value) in usual {
        if !(request.headers.iter()).any(|set| set.name.eq_ignore_ascii_case(name)) {
            request = request.header(name, value);
        }
    }
    Ok(request)
}

fn check(run: Run<Input>) -> Result<Preview, Failure> {
    request(&run)?.check()?;
    Ok(Preview {
        summary: format!("{} {}", run.input.method(), run.input.url),
        repeatable: run.input.is_idempotent(),
    })
}

#[action(check = check)]
fn send(run: Run<Input>) -> Result<Value, Failure> {
    let response = request(&run)?.send()?;
    let status = response.status;
    let is_expected = match &run.input.expect[..] {
        [] => (200..300).contains(&status),
        listed => listed.contains(&status),
    };
    if is_expected {
        return Ok(output(&response));
    }
    // A server that honours the key answers 409 while the first attempt is still at work.
    let is_busy = status == 409 && run.attempt > 1 && run.input.is_idempotent();
    let mut failure = response.success().err().unwrap_or_else(|| {
        let message = format!("the server answered {status}, which `expect` does not list");
        Failure::new("RequestRefused", message)
    });
    if is_busy || matches!(status, 408 | 429 | 500..) {
        failure.reason = "Unavailable".into();
    }
    Err(failure)
}

fn output(response: &Response) -> Value {
    let mut output = json!({"status": response.status});
    if let Some(location) = response.header("location") {
        output["location"] = location.into();
    }
    if response.body.len() <= MAX_BODY_BYTES {
        let text = || String::from_utf8_lossy(&response.body).into();
        output["body"] = response.json().unwrap_or_else(|_| text());
    }
    output
}
