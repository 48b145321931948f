//! Keeps a list of the stored objects that break it in each Policy's and each Guard's status.

mod survey;

use std::collections::HashMap;
use std::sync::Arc;

use tokio::sync::Notify;
use tokio_util::task::AbortOnDropHandle;

use self::survey::Survey;
use crate::Engine;
use crate::shares::Shares;

#[derive(Default)]
pub(crate) struct Surveys {
    due: Notify,
    /// However many Guards a namespace has, it has one review at work here.
    turns: Shares<1>,
}

impl Surveys {
    /// To be called when a Policy, a Guard or a plugin may have changed.
    pub fn reconsider(&self) {
        self.due.notify_one();
    }
}

impl Engine {
    /// Keeps one survey going for each version of a policy and its plugin, until the engine stops.
    pub(crate) async fn survey_policies(self: Arc<Self>) {
        let mut surveys = HashMap::new();
        loop {
            let (catalog, mut earlier) = (self.catalog(), std::mem::take(&mut surveys));
            for policy in catalog.policies.iter().cloned().chain(self.guards.all()) {
                let Some(duty) = self.duty(policy.entry.key.namespace()) else {
                    continue;
                };
                let digest = policy.digest(&catalog);
                let version = (policy.entry.history.last().copied(), digest, duty.term());
                let task = earlier.remove(&version).unwrap_or_else(|| {
                    let survey = Survey::new(self.clone(), policy, digest);
                    AbortOnDropHandle::new(tokio::spawn(duty.within(survey.run())))
                });
                surveys.insert(version, task);
            }
            drop((catalog, earlier));
            tokio::select! {
                () = self.surveys.due.notified() => {}
                () = self.stopped() => return,
            }
        }
    }
}
