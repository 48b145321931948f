//! The `function` world.

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::Description;
use crate::bindings::function::exports::setpoint::plugin::compose as wit;
use crate::failure::read;
use crate::{Child, Compose, Composed, Desired, Failure, Object, Observed};

pub use wit::{Guest, Request};

pub type Answer = Result<wit::Response, Failure>;

type Function<Input> = fn(Compose<Input>) -> Result<Composed, Failure>;

pub fn describe<Input: JsonSchema>(_function: Function<Input>) -> Description {
    super::description::<Input>()
}

pub fn compose<Input: DeserializeOwned>(function: Function<Input>, request: Request) -> Answer {
    let composed = function(Compose {
        composite: read("the composite", &request.composite)?,
        observed: request
            .observed
            .into_iter()
            .map(observed)
            .collect::<Result<_, _>>()?,
        desired: Desired {
            status: read("the desired status", &request.desired.status)?,
            children: request
                .desired
                .children
                .into_iter()
                .map(child)
                .collect::<Result<_, _>>()?,
            discard: request.desired.discard,
            connection: request.desired.connection,
        },
        context: read("the context", &request.context)?,
        input: read("the step's input", request.input.as_deref().unwrap_or("{}"))?,
        required: request
            .required
            .into_iter()
            .map(provided)
            .collect::<Result<_, _>>()?,
        now: request.now,
    })?;
    let children = composed
        .desired
        .children
        .into_iter()
        .map(|child| wit::DesiredChild {
            name: child.name,
            object: child.object.to_string(),
            ready: child.ready,
            depends_on: child.depends_on,
        });
    Ok(wit::Response {
        desired: wit::Desired {
            status: Value::from(composed.desired.status).to_string(),
            children: children.collect(),
            discard: composed.desired.discard,
            connection: composed.desired.connection,
        },
        context: Value::from(composed.context).to_string(),
        requirements: composed.requirements,
        conditions: super::conditions(composed.conditions),
        results: composed.results,
        run_again_at: composed.run_again_at,
    })
}

fn observed(child: wit::ObservedChild) -> Result<Observed, Failure> {
    Ok(Observed {
        object: read("an observed child", &child.object)?,
        name: child.name,
    })
}

fn child(child: wit::DesiredChild) -> Result<Child, Failure> {
    Ok(Child {
        object: read("a desired child", &child.object)?,
        name: child.name,
        ready: child.ready,
        depends_on: child.depends_on,
    })
}

pub(super) fn provided(provided: wit::Provided) -> Result<(String, Vec<Object>), Failure> {
    let objects = provided
        .objects
        .iter()
        .map(|object| read("a required object", object));
    Ok((provided.key, objects.collect::<Result<_, _>>()?))
}
