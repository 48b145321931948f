//! Task: one command, run at most once.

use paas_kinds::{TaskSpec, TaskStatus};
use setpoint_sdk::machine::{self, Kind, Phase, Spec};
use setpoint_sdk::prelude::*;

use crate::checkout::is_built;
use crate::instance::app_command;
use crate::unit::{Step, Survey};

pub fn survey(object: &Object) -> Result<Survey, Failure> {
    // Not of its spec, so that no edit runs it again.
    let tag = &object.metadata.uid;
    let earlier: TaskStatus = object.status.parse()?;
    let state = match machine::get(Kind::Task, &object.metadata.name)? {
        Some(state) if state.tag == *tag => state,
        _ if earlier.started_at.is_some() => {
            let message = "the machine has no record of how it ended; it is not run again";
            return Ok(failed(earlier, "Failed", message));
        }
        _ => return start(object),
    };
    let status = state.run.map_or(earlier, |run| TaskStatus {
        started_at: Some(run.started_at),
        ended_at: run.ended_at,
        exit_code: run.exit_code,
        placed: false,
    });
    let ready = match state.phase {
        Phase::Failed => {
            let reason = crate::bounds::reason(&state, "Failed");
            return Ok(failed(status, reason, &state.message));
        }
        Phase::Ready => Condition::ready(true, "Succeeded", state.message),
        Phase::Working | Phase::Stopping => Condition::ready(false, "Running", state.message),
    };
    Ok(Survey::new(status, ready))
}

pub fn failed(status: TaskStatus, reason: &str, message: &str) -> Survey {
    let mut survey = Survey::new(status, Condition::ready(false, reason, message));
    let stalled = Condition::stalled(reason, message);
    survey.conditions.push(stalled);
    survey
}

fn start(object: &Object) -> Result<Survey, Failure> {
    let spec: TaskSpec = object.spec.parse()?;
    let build = &spec.instance.build;
    if !is_built(build)? {
        let message = format!("waiting for the files of build {build}");
        return Ok(Survey::waiting("AwaitingBuild", message));
    }
    let task = Spec::Task(machine::TaskSpec {
        release: spec.deploy.clone(),
        command: app_command(object, &spec.instance),
        timeout_seconds: spec.timeout_seconds,
        stop_grace_seconds: spec.instance.shutdown_grace_seconds,
    });
    let mut survey = Survey::waiting("Starting", "starting");
    let tag = object.metadata.uid.clone();
    survey.steps.push(Step::Put(tag, task));
    Ok(survey)
}
