//! When a webhook was paused. A short pause may be over before its courier has seen it.

use setpoint_model::Revision;
use setpoint_store::{Entry, Error, Store};

use crate::subscription::Subscription;

/// The revision that began each of its latest generations, oldest first, and whether that was paused.
pub(crate) struct Pauses(Vec<(Revision, bool)>);

impl Pauses {
    pub async fn of(store: &Store, webhook: &Entry) -> Result<Self, Error> {
        let mut generations = Vec::new();
        for revision in &webhook.history {
            if let Some((then, _)) = store.entry_at(*revision).await? {
                let is_paused = Subscription::of(&then).is_ok_and(|then| then.is_paused);
                generations.push((*revision, is_paused));
            }
        }
        Ok(Self(generations))
    }

    pub fn cover(&self, event: Revision) -> bool {
        let in_force = self.0.iter().rfind(|(since, _)| *since <= event);
        in_force.is_some_and(|(_, is_paused)| *is_paused)
    }
}
