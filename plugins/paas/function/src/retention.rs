//! Which Builds and records are kept.

use paas_kinds::{DeployStatus, Phase};

use crate::canary::INTERRUPTED;
use crate::history::{History, Record};
use crate::stopping::CANCELED;

/// Kept for their logs.
const FAILED_BUILDS: usize = 3;
const RECORDS: usize = 50;

impl History {
    /// Lets go of old Builds, and returns the names of the records to delete. `retain` artifacts stay to
    /// roll back to.
    pub fn collect_garbage(&mut self, retain: usize) -> Vec<String> {
        self.deploys.retain(|deploy| {
            deploy.status.phase == Phase::Live || !matches!(deploy.record, Record::Deleted)
        });
        // Each kept Build, with the newest Deploy that it is kept for.
        let mut kept: Vec<(String, u64)> = Vec::new();
        let mut keep = |wanted: fn(&DeployStatus) -> bool, count: usize| {
            let limit = kept.len() + count;
            for status in self
                .deploys
                .iter()
                .rev()
                .map(|deploy| &deploy.status)
                .filter(|status| wanted(status))
            {
                if let Some(build) = &status.build
                    && kept.len() < limit
                    && kept.iter().all(|(name, _)| name != build)
                {
                    kept.push((build.clone(), status.number));
                }
            }
        };
        keep(|it| it.phase == Phase::Live, 1);
        keep(|it| it.phase == Phase::Superseded, retain);
        keep(
            |it| it.phase == Phase::Failed || [CANCELED, INTERRUPTED].contains(&it.reason.as_str()),
            FAILED_BUILDS,
        );
        keep(|it| it.phase.is_unfinished(), 1);

        let mut discarded = Vec::new();
        let mut newer = self.deploys.len();
        self.deploys.retain_mut(|deploy| {
            let status = &mut deploy.status;
            status
                .build
                .take_if(|build| kept.iter().all(|(name, _)| name != build));
            if status.build.is_none() && !status.phase.is_unfinished() {
                (status.config, status.reused) = (None, None);
            }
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
