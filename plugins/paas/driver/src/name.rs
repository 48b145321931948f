//! A Route's name inside the machine. A private one has nothing else, so the gateway never hears of it.

use paas_kinds::RouteSpec;
use setpoint_sdk::machine::{Kind, NameSpec, Spec};
use setpoint_sdk::prelude::*;

use crate::route;
use crate::unit::{Step, Survey, Unit};

pub fn survey(object: &Object) -> Result<Survey, Failure> {
    let spec: RouteSpec = object.spec.parse()?;
    let has = |kind| Ok::<_, Failure>(machine::get(kind, &object.metadata.name)?.is_some());
    let mut survey = if !spec.private {
        route::survey(object)?
    } else if has(Kind::Route)? {
        let mut survey = Survey::waiting("Routing", "still on the gateway");
        survey.steps.push(Step::Remove(Kind::Route));
        survey
    } else {
        let ready = Condition::ready(true, "Named", "reached by name, and not from outside");
        Survey::new(json!({}), ready)
    };
    if spec.site.is_some() {
        survey
            .steps
            .extend(has(Kind::Name)?.then_some(Step::Remove(Kind::Name)));
    } else if !matches!(Unit::find(Kind::Name, object)?, Unit::Current(_)) {
        survey.conditions = Survey::waiting("Routing", "its name leads nowhere yet").conditions;
        let name = NameSpec {
            processes: spec.instances,
            ports: spec.ports,
        };
        survey = survey.put(object, Spec::Name(name));
    }
    Ok(survey)
}
