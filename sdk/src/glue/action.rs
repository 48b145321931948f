//! The `action` world.

use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Description;
pub use crate::bindings::action::exports::setpoint::plugin::act::{Guest, Request};
use crate::failure::read;
use crate::{Failure, Run};

pub type Answer = Result<String, Failure>;

type Action<Input, Output> = fn(Run<Input>) -> Result<Output, Failure>;

pub fn describe<Input: JsonSchema, Output>(_action: Action<Input, Output>) -> Description {
    super::description::<Input>()
}

pub fn run<Input: DeserializeOwned, Output: Serialize>(
    action: Action<Input, Output>,
    request: Request,
) -> Answer {
    let output = action(Run {
        input: read("the action's input", &request.input)?,
        idempotency_key: request.idempotency_key,
        now: request.now,
    })?;
    Ok(serde_json::to_string(&output)?)
}
