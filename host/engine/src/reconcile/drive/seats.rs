//! Bounds the passes that wait on one driver's outside system, so that a slow one leaves the loop to the rest.

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::Arc;

use parking_lot::Mutex;
use setpoint_model::ObjectKey;

use crate::Engine;
use crate::reconcile::queue::Urgency;

/// For a driver's routine passes, and for the urgent ones of each namespace.
const SEATS: usize = 12;

/// A driver, and the namespace for urgent passes.
type Bench = (String, Option<String>);

#[derive(Default)]
pub(super) struct Seats(Mutex<HashMap<Bench, Line>>);

#[derive(Default)]
struct Line {
    taken: usize,
    /// A key may be left here after it has had a seat. `waiting` tells.
    order: VecDeque<ObjectKey>,
    waiting: HashSet<ObjectKey>,
}

/// Dropping it wakes the object that has waited longest.
pub(super) struct Seat(Arc<Engine>, Bench);

impl Seat {
    /// Without one, the object is put in line.
    pub fn take(
        engine: &Arc<Engine>,
        plugin: &str,
        key: &ObjectKey,
        is_urgent: bool,
    ) -> Option<Self> {
        let bench = (
            plugin.to_owned(),
            is_urgent.then(|| key.namespace().to_owned()),
        );
        let mut lines = engine.reconciler.drivers.seats.0.lock();
        let line = lines.entry(bench.clone()).or_default();
        if line.taken == SEATS {
            if line.waiting.insert(key.clone()) {
                line.order.push_back(key.clone());
            }
            return None;
        }
        line.taken += 1;
        line.waiting.remove(key);
        Some(Self(engine.clone(), bench))
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        let Self(engine, bench) = self;
        let mut lines = engine.reconciler.drivers.seats.0.lock();
        let Some(line) = lines.get_mut(bench) else {
            return;
        };
        line.taken -= 1;
        let next =
            std::iter::from_fn(|| line.order.pop_front()).find(|key| line.waiting.remove(key));
        if line.taken == 0 && line.waiting.is_empty() {
            lines.remove(bench);
        }
        drop(lines);
        if let Some(key) = next {
            let urgency = bench
                .1
                .as_ref()
                .map_or(Urgency::Routine, |_| Urgency::Changed);
            engine.reconciler.queue.wake(&key, urgency);
        }
    }
}
