//! The loop of a replica, which passes only over the namespaces whose Leases it has.

use std::collections::HashMap;
use std::sync::Arc;

use setpoint_model::ObjectKey;
use setpoint_store::Change;

use super::queue::{Done, Urgency};
use super::{Loop, pass};
use crate::Engine;
use crate::replicas::shard_of;

/// Of another replica's object, all that is kept here is dropped.
pub(super) async fn run_if_own(engine: Arc<Engine>, key: ObjectKey) {
    if let Some(duty) = engine.duty(key.namespace())
        && let Some(_work) = duty.begin()
    {
        return duty.within(pass::run(engine, key)).await;
    }
    let reconciler = &engine.reconciler;
    reconciler.forget(&key);
    reconciler.causes.forget(&key);
    reconciler.dependents.sweep(&key);
    let done = Done {
        forget: true,
        ..Done::default()
    };
    reconciler.queue.done(&key, done);
}

impl Loop {
    pub fn note_external_ids(&self, changes: &[Change]) {
        for change in changes.iter().filter(|it| it.entry.flags.has_status) {
            self.drivers.claims.note(&change.entry);
        }
    }
}

impl Engine {
    /// Wakes every object of the shards that have just been got or lost, first those that await a pass.
    pub(crate) fn reconsider_shards(&self, shards: &[usize]) {
        self.reconciler.observations.begin_grace();
        let (queue, mut known) = (&self.reconciler.queue, HashMap::new());
        self.each_with_passes(|entry| {
            let (key, flags) = (&entry.key, entry.flags);
            let is_moved = known
                .entry(key.namespace().to_owned())
                .or_insert_with(|| shards.contains(&shard_of(key.namespace())));
            if *is_moved {
                queue.outdate(key);
                if flags.new_generation || flags.deleting || !flags.has_status {
                    queue.wake(key, Urgency::Changed);
                }
            }
        });
    }

    /// The objects whose last passes here read any of these.
    pub(crate) fn readers_of(&self, keys: &[String]) -> Vec<String> {
        let keys = keys.iter().filter_map(|key| ObjectKey::parse(key));
        keys.flat_map(|key| self.reconciler.dependents.of_object(&key))
            .map(|reader| reader.as_str().into())
            .collect()
    }
}
