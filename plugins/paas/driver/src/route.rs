//! Route: a host name on the gateway.

use paas_kinds::{RouteSpec, RouteStatus};
use setpoint_sdk::machine::{Files, Kind, Phase, Spec};
use setpoint_sdk::prelude::*;

use crate::checkout::is_built;
use crate::unit::{Survey, Unit};

pub fn survey(object: &Object) -> Result<Survey, Failure> {
    let mut survey = match Unit::find(Kind::Route, object)? {
        Unit::Current(state) => {
            let routed = state.phase == Phase::Ready;
            let ready = Condition::ready(
                routed,
                if routed { "Routed" } else { "NotRouted" },
                state.message,
            );
            return Ok(Survey::new(RouteStatus { url: state.url }, ready));
        }
        Unit::Stopping => Survey::stopping(),
        Unit::Due => route(object)?,
    };
    // The address does not change with what is behind it.
    survey.status = json!(object.status.parse::<RouteStatus>()?);
    Ok(survey)
}

fn route(object: &Object) -> Result<Survey, Failure> {
    let spec: RouteSpec = object.spec.parse()?;
    let route = match spec.site {
        Some(site) if !is_built(&site.build)? => {
            return Ok(Survey::waiting(
                "AwaitingBuild",
                format!("waiting for the files of build {}", site.build),
            ));
        }
        Some(site) => machine::RouteSpec::Files(Files {
            checkout: site.build,
            dir: site.dir,
        }),
        None => machine::RouteSpec::Processes(spec.instances),
    };
    Ok(Survey::waiting("Routing", "not on the gateway yet").put(object, Spec::Route(route)))
}
