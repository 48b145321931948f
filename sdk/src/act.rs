//! An action: a step that is done once.

use crate::{Instant, NoSettings};

/// One attempt at a step.
///
/// ```
/// use setpoint_sdk::prelude::*;
///
/// #[derive(Deserialize, JsonSchema)]
/// struct Input {
///     url: String,
/// }
///
/// #[action]
/// fn notify(run: Run<Input>) -> Result<Value, Failure> {
///     let response = http::Request::new("POST", run.input.url)
///         .header("idempotency-key", run.idempotency_key)
///         .send()?
///         .success()?;
///     Ok(json!({"status": response.status}))
/// }
/// ```
#[derive(Clone, Debug, Default)]
pub struct Run<Input = NoSettings> {
    pub input: Input,
    /// The same for every attempt at one step, so that an outside system can tell a retry from a new request.
    pub idempotency_key: String,
    pub now: Instant,
}

impl<Input> Run<Input> {
    /// For tests: the first attempt at a step.
    pub fn new(input: Input) -> Self {
        Self {
            input,
            idempotency_key: "test".into(),
            now: 0,
        }
    }
}
