//! Keeps reporting the head of a branch.

use std::time::Duration;

use crate::git::Repository;
use crate::machine::Unit;
use crate::protocol::{BranchSpec, Phase};

const INTERVAL: Duration = Duration::from_secs(5);

pub async fn run(unit: Unit, spec: BranchSpec) {
    let head = async || {
        let repository =
            Repository::locate(&unit.machine.settings(), &unit.key.ns, &spec.origin).await?;
        repository.head(spec.branch.as_deref()).await
    };
    while let Some(result) = unit.unless_stopped(head()).await {
        match result {
            Ok(commit) => unit.update(|state| {
                (state.phase, state.message) = (Phase::Ready, "resolved".into());
                state.commit = Some(commit);
            }),
            Err(error) => unit.set(Phase::Failed, error),
        }
        unit.unless_stopped(tokio::time::sleep(INTERVAL)).await;
    }
}
