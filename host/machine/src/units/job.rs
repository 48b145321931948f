//! Runs a command once in a checkout, and keeps its result.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::dockerfile::ImageBuild;
use crate::error::{Error, Result, cannot};
use crate::machine::Unit;
use crate::protocol::{JobSpec, Phase};
use crate::tree::Tree;
use crate::workload::Role;

/// Bounds the jobs that run at once. One namespace gets at most half of the places.
pub struct JobSlots {
    share: usize,
    all: Arc<Semaphore>,
    namespaces: Mutex<HashMap<String, Weak<Semaphore>>>,
}

impl Default for JobSlots {
    fn default() -> Self {
        let share = std::thread::available_parallelism()
            .map_or(1, usize::from)
            .max(4);
        let all = Arc::new(Semaphore::new(2 * share));
        Self {
            share,
            all,
            namespaces: Mutex::default(),
        }
    }
}

impl JobSlots {
    async fn take(&self, ns: &str) -> Option<[OwnedSemaphorePermit; 2]> {
        let own = {
            let mut namespaces = self.namespaces.lock();
            namespaces.retain(|_, slots| slots.strong_count() > 0);
            let own = namespaces.get(ns).and_then(Weak::upgrade);
            let own = own.unwrap_or_else(|| Arc::new(Semaphore::new(self.share)));
            namespaces.insert(ns.into(), Arc::downgrade(&own));
            own
        };
        Some([
            own.acquire_owned().await.ok()?,
            self.all.clone().acquire_owned().await.ok()?,
        ])
    }
}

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
        unit.set(
            Phase::Working,
            "waiting for a free place among the running jobs",
        );
        unit.machine.job_slots.take(&unit.key.ns).await
    });
    let Some(slot) = turn.await else { return };
    unit.set(Phase::Working, "running");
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
    let cause = match ended {
        None => return Ok(None),
        Some(Ok(exit)) if exit.success => {
            let Some(build) = build else {
                return Ok(Some(()));
            };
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
