//! The `driver` world.

use std::marker::PhantomData;

use super::Description;
use crate::bindings::driver::exports::setpoint::plugin::drive as wit;
use crate::bindings::types;
use crate::failure::read;
use crate::{Condition, Drive, Driver, Failure, Observation, Proposal, Truth};

pub struct Exported<D>(PhantomData<D>);

impl<D: Driver> wit::Guest for Exported<D> {
    fn describe() -> Description {
        Description {
            settings_schema: None,
        }
    }

    fn observe(request: wit::Request) -> Result<wit::Observation, Failure> {
        let observation = D::observe(&drive(request)?)?;
        Ok(wit::Observation {
            exists: observation.exists,
            identity: observation.identity,
            external_id: observation.external_id,
            connection: observation.connection,
            seen: serde_json::to_string(&observation.seen)?,
            status: observation.status.to_string(),
            conditions: super::conditions(observation.conditions),
            poll_after_ms: observation.poll_after_ms,
        })
    }

    fn plan(request: wit::Request, observation: wit::Observation) -> Result<Proposal, Failure> {
        D::plan(&drive(request)?, &observed::<D>(observation)?)
    }

    fn apply(
        request: wit::Request,
        observation: wit::Observation,
    ) -> Result<Option<String>, Failure> {
        D::apply(&drive(request)?, &observed::<D>(observation)?)
    }

    fn delete(request: wit::Request) -> Result<(), Failure> {
        D::delete(&drive(request)?)
    }
}

fn drive(request: wit::Request) -> Result<Drive, Failure> {
    Ok(Drive {
        object: read("the object", &request.object)?,
        external_id: request.external_id,
        now: request.now,
    })
}

fn observed<D: Driver>(observation: wit::Observation) -> Result<Observation<D::Seen>, Failure> {
    let lift = |condition: types::Condition| Condition {
        r#type: condition.type_,
        status: match condition.status {
            types::Truth::Yes => Truth::True,
            types::Truth::No => Truth::False,
            types::Truth::Unknown => Truth::Unknown,
        },
        reason: condition.reason,
        message: condition.message,
    };
    Ok(Observation {
        exists: observation.exists,
        identity: observation.identity,
        external_id: observation.external_id,
        connection: observation.connection,
        seen: read("what was seen", &observation.seen)?,
        status: read("the observed status", &observation.status)?,
        conditions: observation.conditions.into_iter().map(lift).collect(),
        poll_after_ms: observation.poll_after_ms,
    })
}
