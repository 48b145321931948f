//! Runs a command once in a checkout, and keeps its result.

use std::sync::Arc;
use std::time::Duration;

use super::dockerfile::ImageBuild;
use crate::error::{Error, Result, cannot};
use crate::machine::Unit;
use crate::protocol::{JobSpec, Phase};
use crate::tree::Tree;
use crate::workload::{Exit, Role};

pub async fn run(unit: Unit, spec: JobSpec, tree: Arc<Tree>) {
    let turn = unit.unless_stopped(async {
        let mut builds = unit.machine.builds.subscribe();
        while unit
            .machine
            .get(&tree.key)
            .is_some_and(|state| state.phase == Phase::Working)
        {
            unit.set(Phase::Working, "waiting for the checkout");
            let _ = builds.changed().await;
        }
        let mut slot = std::pin::pin!(unit.machine.job_slots.take(&unit.key.ns));
        if let Some(slot) = futures::FutureExt::now_or_never(&mut slot) {
            return slot;
        }
        let why =
            "waiting its turn, since its namespace or the machine runs as many builds as it may";
        unit.update(|state| (state.queued, state.message) = (true, why.into()));
        slot.await
    });
    let Some(slot) = turn.await else { return };
    unit.update(|state| (state.queued, state.message) = (false, "running".into()));
    let result = match tree.change(|record| record.running += 1).await {
        Ok(()) => execute(&unit, &spec, &tree).await.transpose(),
        Err(error) => Some(Err(cannot("record the job")(error))),
    };
    drop(slot);
    if result.is_none() && !unit.is_removed() {
        // The record still says that a job runs, so the next start drops the half-built checkout.
        return;
    }

    let state = unit.state().zip(result).map(|(mut state, result)| {
        (state.phase, state.message) = match result {
            Ok(()) => (Phase::Ready, "finished".into()),
            Err(error) => (Phase::Failed, error.to_string()),
        };
        state
    });
    let entry = state.clone().map(|state| (unit.key.name.clone(), state));
    let recorded = tree.change(|record| {
        record.running = record.running.saturating_sub(1);
        record.jobs.extend(entry);
    });
    match (recorded.await, state) {
        (Ok(()), Some(state)) => unit.update(|current| *current = state),
        (Ok(()), None) => {}
        (Err(error), _) => unit.set(Phase::Failed, cannot("record the job's result")(error)),
    }
    unit.machine.builds.send_replace(());
    keep(unit, tree).await;
}

/// None when it was stopped.
async fn execute(unit: &Unit, spec: &JobSpec, tree: &Arc<Tree>) -> Result<Option<()>> {
    let machine = &unit.machine;
    machine.ready_tree(&tree.key)?;
    let prepare =
        |dockerfile| ImageBuild::prepare(&machine.launcher, tree, dockerfile, &spec.command);
    let build = spec.dockerfile.as_ref().map(prepare).transpose()?;
    let command = build.as_ref().map_or(&spec.command, |build| &build.command);
    let role = Role::Job {
        cache: &spec.cache,
        image_output: build.as_ref().map(|build| &*build.output.0),
    };
    let mut workload = machine
        .launcher
        .launch(&machine.settings(), &unit.key, command, tree, role)
        .await?;
    let time = Duration::from_secs(spec.timeout_seconds.into());
    let ended = unit
        .unless_stopped(tokio::time::timeout(time, workload.exit()))
        .await;
    workload.finish().await;
    if let Some(Ok(Exit {
        shortage: Some(shortage),
        ..
    })) = &ended
    {
        let line = format!("setpoint: {}", shortage.message());
        tree.log.write(unit.key.kind, &unit.key.name, &line);
    }
    let cause = match ended {
        None => return Ok(None),
        Some(Ok(exit)) if exit.shortage.is_some() => {
            unit.update(|state| state.shortage = exit.shortage);
            return Err(Error::Failed(exit.message));
        }
        Some(Ok(exit)) if exit.success => {
            let Some(build) = build else {
                return Ok(Some(()));
            };
            // Or the checkout could be measured now, and be taken to rest at its size without the image.
            let folders = vec![tree.folder().to_owned()];
            let _writing = machine.launcher.space.watch(&unit.key.ns, folders, None);
            return unit
                .unless_stopped(build.take_in(&machine.launcher, tree))
                .await
                .transpose();
        }
        Some(Ok(exit)) => exit.message,
        Some(Err(_)) => format!("timed out after {} s", spec.timeout_seconds),
    };
    Err(Error::Failed(match machine.launcher.why_offline() {
        Some(reason) => format!("{cause}; note that it had no network: {reason}"),
        None => cause,
    }))
}

pub async fn keep(unit: Unit, tree: Arc<Tree>) {
    unit.stopped().await;
    let name = unit.key.name.clone();
    if unit.is_removed()
        && let Err(error) = tree
            .change(move |record| drop(record.jobs.remove(&name)))
            .await
    {
        crate::complain!(
            "cannot forget the job {}/{}: {error}",
            unit.key.ns,
            unit.key.name
        );
    }
}
