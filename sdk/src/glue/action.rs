//! The `action` world.

use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Description;
pub use crate::bindings::action::exports::setpoint::plugin::act::{Guest, Request};
use crate::bindings::action::exports::setpoint::plugin::act::{Outcome, Pause};
use crate::failure::read;
use crate::{Failure, Preview, Progress, Run};

pub type Answer = Result<Outcome, Failure>;
pub type Checked = Result<Preview, Failure>;

type Action<Input, Output> = fn(Run<Input>) -> Result<Output, Failure>;

/// What an action may return.
pub trait IntoAnswer {
    fn into_answer(self) -> Answer;
}

impl<Output: Serialize> IntoAnswer for Output {
    fn into_answer(self) -> Answer {
        Ok(Outcome::Done(serde_json::to_string(&self)?))
    }
}

impl<Output: Serialize> IntoAnswer for Progress<Output> {
    fn into_answer(self) -> Answer {
        match self {
            Self::Done(output) => output.into_answer(),
            Self::Waiting { message, until } => Ok(Outcome::Waiting(Pause { message, until })),
        }
    }
}

pub fn describe<Input: JsonSchema, Output>(_action: Action<Input, Output>) -> Description {
    super::description::<Input>()
}

/// The check of an action that has none of its own. That its input can be read is all that is known.
pub fn unchecked<Input>(_: Run<Input>) -> Checked {
    Ok(Preview::once(""))
}

pub fn check<Input: DeserializeOwned, Output>(
    _action: Action<Input, Output>,
    check: Action<Input, Preview>,
    request: Request,
) -> Checked {
    check(attempt(request)?)
}

pub fn run<Input: DeserializeOwned, Output: IntoAnswer>(
    action: Action<Input, Output>,
    request: Request,
) -> Answer {
    action(attempt(request)?)?.into_answer()
}

fn attempt<Input: DeserializeOwned>(request: Request) -> Result<Run<Input>, Failure> {
    Ok(Run {
        input: read("the step's settings", &request.input)?,
        idempotency_key: request.idempotency_key,
        attempt: request.attempt,
        started_at: request.started_at,
        now: request.now,
    })
}
