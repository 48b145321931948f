//! Keeps reporting the head of a branch.

use std::time::Duration;

use super::crowd::Crowd;
use crate::error::{Error, Result, cannot};
use crate::git::Repository;
use crate::machine::Unit;
use crate::protocol::{BranchSpec, Phase};

/// Each look starts git, which costs many milliseconds.
static BRANCHES: Crowd = Crowd::new(
    Duration::from_secs(2),
    [Duration::from_secs(5), Duration::from_secs(400)],
);

pub async fn run(unit: Unit, spec: BranchSpec) {
    // The last head that was compared, and whether it touched the paths.
    let mut compared = None;
    let member = BRANCHES.join();
    while let Some(result) = unit.unless_stopped(look(&unit, &spec, &mut compared)).await {
        match result {
            Ok((commit, branch)) => unit.update(|state| {
                (state.phase, state.message) = (Phase::Ready, "resolved".into());
                (state.commit, state.branch) = (Some(commit), branch);
            }),
            // That the branch is absent is an answer too, unlike a repository that cannot be read.
            Err(Error::NotFound(message)) => unit.update(|state| {
                (state.phase, state.message, state.commit) = (Phase::Ready, message, None);
            }),
            Err(error) => unit.set(Phase::Failed, error),
        }
        unit.unless_stopped(tokio::time::sleep(member.interval()))
            .await;
    }
}

async fn look(
    unit: &Unit,
    spec: &BranchSpec,
    compared: &mut Option<(String, bool)>,
) -> Result<(String, Option<String>)> {
    let settings = unit.machine.settings_in(&unit.key.ns)?;
    let repository =
        Repository::locate(&settings, &unit.key.ns, &spec.origin, &spec.credentials).await?;
    let (head, branch) = repository.head(spec.branch.as_deref()).await?;
    let Some(filter) = spec.filter.as_ref().filter(|filter| filter.since != head) else {
        return Ok((head, branch));
    };
    let touches = match compared {
        Some((known, touches)) if *known == head => *touches,
        _ => {
            let scratch = unit
                .machine
                .launcher
                .scratch()
                .map_err(cannot("create a folder"))?;
            // What cannot be compared, as after a forced push, counts as changed.
            let touches = repository
                .touches(filter, &head, &scratch.0)
                .await
                .unwrap_or(true);
            *compared = Some((head.clone(), touches));
            touches
        }
    };
    Ok((if touches { head } else { filter.since.clone() }, branch))
}
