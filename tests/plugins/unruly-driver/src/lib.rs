//! A driver that misbehaves as `spec.mode` says, and notes its changes with the `machine` capability.

use setpoint_sdk::prelude::*;
use unruly::{Settings, act};

struct Unruly;

#[driver]
impl Driver for Unruly {
    type Seen = Option<String>;

    fn observe(request: &Drive) -> Result<Observation<Self::Seen>, Failure> {
        Ok(Observation {
            exists: false,
            seen: act(request.object.spec.parse::<Settings>()?.mode)?,
            status: json!({}),
            conditions: Vec::new(),
            poll_after_ms: None,
        })
    }

    fn plan(_: &Drive, _: &Observation<Self::Seen>) -> Result<Action, Failure> {
        Ok(Action::Create)
    }

    fn apply(request: &Drive, _: &Observation<Self::Seen>) -> Result<(), Failure> {
        machine::note(&request.object.metadata.name, "applied")
    }

    fn delete(request: &Drive) -> Result<(), Failure> {
        machine::note(&request.object.metadata.name, "deleted")
    }
}
