//! A driver that misbehaves as `spec.mode` says, and notes its changes with the `machine` capability.

use setpoint_sdk::prelude::*;
use unruly::{Settings, act};

struct Unruly;

#[driver]
impl Driver for Unruly {
    type Seen = Option<String>;

    fn observe(request: &Drive) -> Result<Observation<Self::Seen>, Failure> {
        let seen = act(request.object.spec.parse::<Settings>()?.mode)?;
        Ok(Observation::new(Identity::Local, false, seen))
    }

    fn plan(_: &Drive, _: &Observation<Self::Seen>) -> Result<Proposal, Failure> {
        Ok(Action::Create.into())
    }

    fn apply(request: &Drive, _: &Observation<Self::Seen>) -> Result<Option<String>, Failure> {
        machine::note(&request.object.metadata.name, "applied")?;
        Ok(None)
    }

    fn delete(request: &Drive) -> Result<(), Failure> {
        machine::note(&request.object.metadata.name, "deleted")
    }
}
