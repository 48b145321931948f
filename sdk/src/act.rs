//! An action: a step of a workflow, which is done once.

pub use crate::bindings::action::exports::setpoint::plugin::act::Preview;
use crate::{Instant, NoSettings};

/// One attempt at a step.
///
/// ```
/// use setpoint_sdk::prelude::*;
///
/// #[derive(Deserialize, JsonSchema)]
/// struct Input {
///     /// As a `uri`, it has what a Template puts into it percent-encoded.
///     #[schemars(extend("format" = "uri"))]
///     url: String,
/// }
///
/// fn request(run: &Run<Input>) -> http::Request {
///     http::Request::new("POST", &run.input.url).header("idempotency-key", &*run.idempotency_key)
/// }
///
/// fn check(run: Run<Input>) -> Result<Preview, Failure> {
///     request(&run).check()?;
///     Ok(Preview::repeatable(format!("notify {}", run.input.url)))
/// }
///
/// #[action(check = check)]
/// fn notify(run: Run<Input>) -> Result<Value, Failure> {
///     let response = request(&run).send()?.success()?;
///     Ok(json!({"status": response.status}))
/// }
/// ```
#[derive(Clone, Debug, Default)]
pub struct Run<Input = NoSettings> {
    /// The step's `settings`, with their expressions filled in.
    pub input: Input,
    /// The same for every attempt at one step, so that an outside system can tell a retry from a new request.
    pub idempotency_key: String,
    /// From 1. A call that follows [`Progress::Waiting`] belongs to the same attempt.
    pub attempt: u32,
    /// When the first attempt began.
    pub started_at: Instant,
    pub now: Instant,
}

impl<Input> Run<Input> {
    /// For tests: the first attempt at a step.
    pub fn new(input: Input) -> Self {
        Self {
            input,
            idempotency_key: "test".into(),
            attempt: 1,
            started_at: 0,
            now: 0,
        }
    }
}

impl Preview {
    /// The step must not be done twice, so if its outcome is unknown the Run stops and asks.
    pub fn once(summary: impl Into<String>) -> Self {
        Self {
            summary: summary.into(),
            repeatable: false,
        }
    }

    /// A second call with the same idempotency key has no second effect.
    pub fn repeatable(summary: impl Into<String>) -> Self {
        Self {
            summary: summary.into(),
            repeatable: true,
        }
    }
}

/// What an action that may have to wait returns, in place of a plain output.
#[derive(Clone, Debug, PartialEq)]
pub enum Progress<Output> {
    Done(Output),
    /// The action is called again at `until`, when an object that it read has changed, and once a minute.
    Waiting {
        message: String,
        until: Option<Instant>,
    },
}

impl<Output> Progress<Output> {
    pub fn waiting(message: impl Into<String>) -> Self {
        Self::Waiting {
            message: message.into(),
            until: None,
        }
    }
}
