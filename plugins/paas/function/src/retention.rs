//! Which Builds and records are kept.

use paas_kinds::Phase;

use crate::history::{History, Record};

/// Artifacts to roll back to.
const SUPERSEDED_BUILDS: usize = 5;
/// Kept for their logs.
const FAILED_BUILDS: usize = 3;
const RECORDS: usize = 50;

impl History {
    /// Lets go of old Builds, and returns the names of the records to delete.
    pub fn collect_garbage(&mut self) -> Vec<String> {
        self.deploys.retain(|deploy| {
            deploy.status.phase == Phase::Live || !matches!(deploy.record, Record::Deleted)
        });
        // Each kept Build, with the newest Deploy that it is kept for.
        let mut kept: Vec<(String, u64)> = Vec::new();
        let mut keep = |wanted: fn(Phase) -> bool, count: usize| {
            let limit = kept.len() + count;
            for status in self
                .deploys
                .iter()
                .rev()
                .map(|deploy| &deploy.status)
                .filter(|status| wanted(status.phase))
            {
                if let Some(build) = &status.build
                    && kept.len() < limit
                    && kept.iter().all(|(name, _)| name != build)
                {
                    kept.push((build.clone(), status.number));
                }
            }
        };
        keep(|phase| phase == Phase::Live, 1);
        keep(|phase| phase == Phase::Superseded, SUPERSEDED_BUILDS);
        keep(|phase| phase == Phase::Failed, FAILED_BUILDS);
        keep(Phase::is_unfinished, 1);

        let mut discarded = Vec::new();
        let mut newer = self.deploys.len();
        self.deploys.retain_mut(|deploy| {
            let status = &mut deploy.status;
            status
                .build
                .take_if(|build| kept.iter().all(|(name, _)| name != build));
            newer -= 1;
            let stays = newer < RECORDS
                || status.phase.is_unfinished()
                || kept.iter().any(|(_, number)| *number == status.number);
            if !stays {
                discarded.push(deploy.name.clone());
            }
            stays
        });
        discarded
    }
}
