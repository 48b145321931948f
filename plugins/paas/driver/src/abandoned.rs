//! A Build that is no longer wanted: its work is stopped, and its log stays.

use paas_kinds::{BuildStatus, CANCEL};
use setpoint_sdk::machine::{Kind, Phase};
use setpoint_sdk::prelude::*;

use crate::unit::{Step, Survey, push_name};

pub fn is_abandoned(object: &Object) -> bool {
    object.metadata.annotations.contains_key(CANCEL)
}

pub fn survey(object: &Object) -> Result<Survey, Failure> {
    let mut survey = Survey::waiting("Canceled", "stopped");
    survey
        .conditions
        .push(Condition::stalled("Canceled", "stopped"));
    survey.status = json!(BuildStatus {
        artifact: None,
        ..object.status.parse()?
    });
    for kind in [Kind::Job, Kind::Checkout] {
        if machine::get(kind, &object.metadata.name)?.is_some_and(|it| it.phase == Phase::Working) {
            survey.steps.push(Step::Remove(kind));
        }
    }
    let push = machine::get(Kind::Job, &push_name(&object.metadata.name))?;
    let is_pushing = push.is_some_and(|it| it.phase == Phase::Working);
    survey.steps.extend(is_pushing.then_some(Step::StopPush));
    Ok(survey)
}
