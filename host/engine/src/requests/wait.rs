//! Waiting for a condition, or for a deletion.

use std::sync::Arc;
use std::time::Duration;

use setpoint_model::kinds::Verb;
use setpoint_model::{Generation, STALLED};
use setpoint_store::Entry;

use crate::{Caller, Engine, Error};

pub const MAX_WAIT: Duration = Duration::from_hours(1);
/// Another replica does not say when its pass ends.
const ASK_AGAIN: Duration = Duration::from_millis(50);

#[derive(Clone, Debug)]
pub enum Until {
    /// The condition is true, or cannot become so. With a generation, a later one ends the wait too.
    Condition(String, Option<Generation>),
    Deleted,
}

impl Engine {
    /// The object when the wait is over or the time is up, or none if it is gone.
    pub async fn wait(
        &self,
        caller: &Caller,
        start: &Entry,
        until: &Until,
        timeout: Duration,
    ) -> Result<Option<Arc<Entry>>, Error> {
        let key = &start.key;
        let present = || {
            self.store
                .get(key)
                .filter(|entry| entry.metadata().uid == start.metadata().uid)
        };
        let over = async {
            let mut changed = self.store.subscribe(key.resource());
            let mut passes = self.reconciler.subscribe_to_passes();
            let (mut undecided, is_alone) = (None, self.replicas.is_none());
            while let Some(entry) = present() {
                if undecided == Some(entry.revision) || !self.decides(&entry, until) {
                    undecided = Some(entry.revision);
                    _ = changed.changed().await;
                // A status that the loop is about to look at again, as after a restart, is not yet an answer.
                } else if self.is_settled(&entry)
                    && (is_alone || Box::pin(self.is_settled_elsewhere(&entry)).await)
                    && present().is_some_and(|again| again.revision == entry.revision)
                {
                    return Some(entry);
                } else {
                    tokio::select! {
                        _ = passes.changed(), if is_alone || self.duty(key.namespace()).is_some() => {}
                        () = async { tokio::time::sleep(ASK_AGAIN).await }, if !is_alone => {}
                        _ = changed.changed() => {}
                    }
                }
            }
            None
        };
        // A caller who may only write the object still gets the answer to its own write.
        let catalog = self.catalog();
        let kind = catalog.kind(key.resource())?;
        let verb = Verb::ALL
            .into_iter()
            .find(|verb| self.allows(caller, *verb, kind, key.namespace()));
        tokio::select! {
            biased;
            entry = over => Ok(entry),
            error = self.lapsed(caller, verb.unwrap_or(Verb::Get), key.resource(), key.namespace()) => Err(error),
            () = tokio::time::sleep(timeout.min(MAX_WAIT)) => Ok(present()),
            () = self.stopped() => Ok(present()),
        }
    }

    fn decides(&self, entry: &Entry, until: &Until) -> bool {
        let Until::Condition(name, generation) = until else {
            return false;
        };
        let catalog = self.catalog();
        let is_data = catalog
            .get(entry.key.resource())
            .is_none_or(|kind| !catalog.is_reconciled(kind));
        let object = entry.object();
        is_data
            || entry.flags.deleting
            || generation.is_some_and(|awaited| object.metadata.generation > awaited)
            || object.is(name)
            || object.is(STALLED)
    }
}
