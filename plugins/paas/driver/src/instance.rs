//! Instance: one process.

use paas_kinds::{EnvValue, InstanceSpec, InstanceStatus};
use setpoint_sdk::machine::{Kind, Phase, Probe, ProcessSpec, Spec};
use setpoint_sdk::prelude::*;

use crate::checkout::is_built;
use crate::command::command;
use crate::unit::{Survey, Unit};

pub fn survey(object: &Object) -> Result<Survey, Failure> {
    let state = match Unit::find(Kind::Process, object)? {
        Unit::Current(state) => state,
        Unit::Stopping => return Ok(Survey::stopping()),
        Unit::Due => return start(object),
    };
    let reason = match state.phase {
        Phase::Ready => "Healthy",
        Phase::Working => "Starting",
        Phase::Failed | Phase::Stopping => "Unhealthy",
    };
    Ok(Survey::new(
        InstanceStatus { exits: state.exits },
        Condition::ready(state.phase == Phase::Ready, reason, state.message),
    ))
}

fn start(object: &Object) -> Result<Survey, Failure> {
    let mut spec: InstanceSpec = object.spec.parse()?;
    if !is_built(&spec.build)? {
        return Ok(Survey::waiting(
            "AwaitingBuild",
            format!("waiting for the files of build {}", spec.build),
        ));
    }
    // Not for the build, where it would leave out the dev dependencies.
    spec.env
        .entry("NODE_ENV".into())
        .or_insert(EnvValue::Text("production".into()));
    let process = ProcessSpec {
        command: command(
            &spec.build,
            &spec.start.dir,
            &spec.start.command,
            &spec.env,
            &spec.secret_files,
        ),
        probe: match spec.health_path {
            _ if !spec.listens => Probe::Running,
            Some(path) => Probe::Http(path),
            None => Probe::Connect,
        },
        stop_grace_seconds: spec.shutdown_grace_seconds,
    };
    Ok(Survey::waiting("Starting", "starting").put(object, Spec::Process(process)))
}
