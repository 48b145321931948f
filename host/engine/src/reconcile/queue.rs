//! Which object gets the next pass: one at a time for each, changes before routine, namespaces in turn.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::time::Duration;

use parking_lot::Mutex;
use setpoint_model::ObjectKey;
use tokio::sync::Notify;
use tokio::time::Instant;

const MAX_RUNNING: usize = 192;
/// Slow routine passes leave room for a change in any namespace, and one namespace leaves room for others.
const MAX_ROUTINE: usize = 32;
const MAX_PER_NAMESPACE: usize = 64;
/// Routine passes get this share of the turns while changes are waiting.
const ROUTINE_EVERY: u64 = 8;

const FIRST_BACKOFF: Duration = Duration::from_millis(100);
const MAX_BACKOFF: Duration = Duration::from_secs(60);
const MAX_DELAY: Duration = Duration::from_hours(24);
/// An object that keeps being repaired gets this many repairs at once, and then one in each interval.
const REPAIR_BURST: u32 = 50;
const REPAIR_INTERVAL: Duration = Duration::from_millis(500);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Urgency {
    Routine,
    Changed,
}

/// How a pass ended.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Done {
    pub again_in: Option<Duration>,
    pub failed: bool,
    /// It had to wait for its turn, and so says nothing about the backoff.
    pub put_off: bool,
    /// It changed something although its object's spec had not changed.
    pub repaired: bool,
    /// What else it takes from the allowance that repairs are paid from.
    pub cost: Duration,
    /// The loop has no more to do with the object.
    pub forget: bool,
}

#[derive(Default)]
pub(super) struct Queue {
    state: Mutex<State>,
    changed: Notify,
}

#[derive(Default)]
struct State {
    slots: HashMap<ObjectKey, Slot>,
    /// By [`Urgency`].
    lanes: [Lane; 2],
    timers: BTreeSet<(Instant, ObjectKey)>,
    running: usize,
    running_routine: usize,
    running_in: HashMap<String, usize>,
    turns: u64,
}

#[derive(Default)]
struct Slot {
    /// It is in that lane, or goes there when its pass or its throttle ends.
    wanted: Option<Urgency>,
    running: Option<Urgency>,
    timer: Option<Instant>,
    failures: u32,
    /// It has begun a pass since the start, and since what it is made by last changed.
    is_current: bool,
    /// The pass that is running is the one that made it so.
    is_catching_up: bool,
    /// When all its repairs so far are paid for.
    repairs_until: Option<Instant>,
}

impl Slot {
    fn throttled_until(&self) -> Option<Instant> {
        self.repairs_until?
            .checked_sub(REPAIR_BURST * REPAIR_INTERVAL)
            .filter(|end| *end > Instant::now())
    }
}

/// A key may be left here after it has moved to another lane. Its slot tells.
#[derive(Default)]
struct Lane {
    turns: VecDeque<String>,
    waiting: HashMap<String, VecDeque<ObjectKey>>,
}

impl Queue {
    pub fn wake(&self, key: &ObjectKey, urgency: Urgency) {
        let mut state = self.state.lock();
        let slot = state.slots.entry(key.clone()).or_default();
        if slot.wanted < Some(urgency) {
            slot.wanted = Some(urgency);
            state.schedule(key);
            self.changed.notify_one();
        }
    }

    /// Wakes an object whose status may no longer be true, in the routine lane since there may be many.
    pub fn outdate(&self, key: &ObjectKey) {
        self.state
            .lock()
            .slots
            .entry(key.clone())
            .or_default()
            .is_current = false;
        self.wake(key, Urgency::Routine);
    }

    /// The next object to pass over. It is not given out again until it is [`Self::done`].
    pub async fn next(&self) -> ObjectKey {
        loop {
            let wake_at = {
                let mut state = self.state.lock();
                state.fire_timers();
                if let Some(key) = state.take() {
                    return key;
                }
                state.timers.first().map(|(at, _)| *at)
            };
            match wake_at {
                Some(at) => _ = tokio::time::timeout_at(at, self.changed.notified()).await,
                None => self.changed.notified().await,
            }
        }
    }

    pub fn done(&self, key: &ObjectKey, done: Done) {
        let mut state = self.state.lock();
        let now = Instant::now();
        let slot = state.slots.entry(key.clone()).or_default();
        let was_routine = slot.running.take() == Some(Urgency::Routine);
        slot.is_catching_up = false;
        slot.failures = if done.failed {
            slot.failures.saturating_add(1)
        } else if done.put_off {
            slot.failures
        } else {
            0
        };
        let cost = done.cost + REPAIR_INTERVAL * u32::from(done.repaired);
        if !cost.is_zero() {
            slot.repairs_until = Some(slot.repairs_until.unwrap_or(now).max(now) + cost);
        }
        let backoff = done.failed.then(|| {
            let full = FIRST_BACKOFF
                .saturating_mul(1 << (slot.failures - 1).min(16))
                .min(MAX_BACKOFF);
            full.mul_f64(0.75 + fastrand::f64() / 4.0)
        });
        let delay = backoff.into_iter().chain(done.again_in).min();
        match (slot.wanted, delay) {
            (Some(_), _) => state.schedule(key),
            (None, _) if done.forget => _ = state.slots.remove(key),
            (None, Some(delay)) => state.set_timer(key, Some(now + delay.min(MAX_DELAY))),
            (None, None) => {}
        }
        state.running -= 1;
        state.running_routine -= usize::from(was_routine);
        match state.running_in.get_mut(key.namespace()) {
            Some(count) if *count > 1 => *count -= 1,
            _ => _ = state.running_in.remove(key.namespace()),
        }
        self.changed.notify_one();
    }

    /// Whether the object has had a pass, and has no change waiting for another.
    pub fn is_idle(&self, key: &ObjectKey) -> bool {
        self.state.lock().slots.get(key).is_some_and(|slot| {
            let wanted = slot.wanted.filter(|_| slot.throttled_until().is_none());
            slot.is_current
                && !slot.is_catching_up
                && wanted.max(slot.running) != Some(Urgency::Changed)
        })
    }

    pub fn backlog(&self) -> usize {
        self.state
            .lock()
            .slots
            .values()
            .filter(|slot| slot.wanted.is_some())
            .count()
    }
}

impl State {
    /// Puts a wanted object in its lane, or has that done when it is free to run.
    fn schedule(&mut self, key: &ObjectKey) {
        let slot = &self.slots[key];
        let Some(urgency) = slot.wanted.filter(|_| slot.running.is_none()) else {
            return;
        };
        let throttled_until = slot.throttled_until();
        self.set_timer(key, throttled_until);
        if throttled_until.is_none() {
            let Lane { turns, waiting } = &mut self.lanes[urgency as usize];
            let line = waiting
                .entry(key.namespace().into())
                .or_insert_with_key(|namespace| {
                    turns.push_back(namespace.clone());
                    VecDeque::new()
                });
            line.push_back(key.clone());
        }
    }

    fn set_timer(&mut self, key: &ObjectKey, at: Option<Instant>) {
        if let Some(old) = self
            .slots
            .get_mut(key)
            .and_then(|slot| std::mem::replace(&mut slot.timer, at))
        {
            self.timers.remove(&(old, key.clone()));
        }
        self.timers.extend(at.map(|at| (at, key.clone())));
    }

    fn fire_timers(&mut self) {
        let now = Instant::now();
        while let Some((_, key)) = self.timers.first().filter(|(at, _)| *at <= now).cloned() {
            self.set_timer(&key, None);
            self.slots
                .entry(key.clone())
                .or_default()
                .wanted
                .get_or_insert(Urgency::Routine);
            self.schedule(&key);
        }
    }

    fn take(&mut self) -> Option<ObjectKey> {
        let mut order = [Urgency::Changed, Urgency::Routine];
        if self.turns.is_multiple_of(ROUTINE_EVERY) {
            order.reverse();
        }
        let (key, urgency) = order
            .into_iter()
            .find_map(|urgency| Some((self.take_from(urgency)?, urgency)))?;
        let slot = self.slots.get_mut(&key)?;
        (slot.wanted, slot.running) = (None, Some(urgency));
        slot.is_catching_up = !std::mem::replace(&mut slot.is_current, true);
        self.turns += 1;
        self.running += 1;
        self.running_routine += usize::from(urgency == Urgency::Routine);
        *self.running_in.entry(key.namespace().into()).or_default() += 1;
        Some(key)
    }

    fn take_from(&mut self, urgency: Urgency) -> Option<ObjectKey> {
        if self.running >= MAX_RUNNING
            || (urgency == Urgency::Routine && self.running_routine >= 2 * MAX_ROUTINE)
        {
            return None;
        }
        // One namespace's slow routine passes must not keep another from having any.
        let is_crowded = urgency == Urgency::Routine && self.running_routine >= MAX_ROUTINE;
        let Lane { turns, waiting } = &mut self.lanes[urgency as usize];
        let is_due = |key: &ObjectKey| {
            self.slots.get(key).is_some_and(|slot| {
                slot.wanted == Some(urgency) && slot.running.is_none() && slot.timer.is_none()
            })
        };
        for _ in 0..turns.len() {
            let namespace = turns.pop_front()?;
            let has_room = self
                .running_in
                .get(&namespace)
                .is_none_or(|count| !is_crowded && *count < MAX_PER_NAMESPACE);
            let line = waiting.get_mut(&namespace)?;
            let key = has_room
                .then(|| std::iter::from_fn(|| line.pop_front()).find(is_due))
                .flatten();
            if line.is_empty() {
                waiting.remove(&namespace);
            } else {
                turns.push_back(namespace);
            }
            if key.is_some() {
                return key;
            }
        }
        None
    }
}

#[cfg(test)]
mod tests;
