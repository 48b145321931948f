//! When each status was last seen to be true. This is kept out of the log, so that looking writes nothing.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use jiff::Timestamp;
use parking_lot::RwLock;
use setpoint_model::ObjectKey;
use setpoint_store::Entry;

use super::figures::Figures;
use crate::Engine;

/// How long a stored status stands after a restart, while its observer cannot be reached.
const GRACE: Duration = Duration::from_secs(10);

/// An observer's word that it is alive, and has reported every change so far.
#[derive(Debug, Default)]
pub struct Heartbeat(AtomicI64);

impl Heartbeat {
    /// After this much silence, what the observer watched is unknown.
    pub const LIFETIME: Duration = Duration::from_secs(4);

    pub fn beat(&self) {
        self.0
            .store(Timestamp::now().as_millisecond(), Ordering::Relaxed);
    }

    pub fn last(&self) -> Timestamp {
        Timestamp::from_millisecond(self.0.load(Ordering::Relaxed)).unwrap_or_default()
    }
}

#[derive(Clone)]
pub(super) struct Observation {
    at: Timestamp,
    /// How long it stands when later looks fail.
    lifetime: Duration,
    basis: Basis,
    /// When it was recorded or last doubted.
    noted: Timestamp,
}

/// What keeps an observation current without another look.
#[derive(Clone)]
enum Basis {
    Nothing,
    Heartbeat(Arc<Heartbeat>),
    /// It follows from the store, and so is as fresh as the object's children.
    Children,
    /// The same, on another replica, which said so at `at`.
    HeardOfChildren,
}

impl Observation {
    pub fn once(lifetime: Duration) -> Self {
        Self {
            at: Timestamp::now(),
            lifetime,
            basis: Basis::Nothing,
            noted: Timestamp::UNIX_EPOCH,
        }
    }

    pub fn heard(at: Timestamp, is_derived: bool) -> Self {
        let basis = match is_derived {
            true => Basis::HeardOfChildren,
            false => Basis::Nothing,
        };
        Self {
            at,
            basis,
            ..Self::once(Duration::ZERO)
        }
    }

    pub fn watched(heartbeat: Arc<Heartbeat>) -> Self {
        Self {
            basis: Basis::Heartbeat(heartbeat),
            ..Self::once(Heartbeat::LIFETIME)
        }
    }

    pub fn derived() -> Self {
        Self {
            basis: Basis::Children,
            ..Self::once(Heartbeat::LIFETIME)
        }
    }

    fn latest(&self) -> Timestamp {
        match &self.basis {
            Basis::Nothing | Basis::HeardOfChildren => self.at,
            Basis::Heartbeat(heartbeat) => self.at.max(heartbeat.last()),
            Basis::Children => Timestamp::now(),
        }
    }
}

pub(super) struct Observations {
    seen: RwLock<HashMap<ObjectKey, Observation>>,
    pub figures: Figures,
    started: Timestamp,
    /// The start, or when this replica last took objects over.
    grace_began: RwLock<Timestamp>,
}

impl Default for Observations {
    fn default() -> Self {
        Self {
            seen: RwLock::default(),
            figures: Figures::default(),
            started: Timestamp::now(),
            grace_began: RwLock::new(Timestamp::now()),
        }
    }
}

impl Observations {
    pub fn record(&self, key: &ObjectKey, mut observation: Observation) {
        let mut seen = self.seen.write();
        observation.noted = Timestamp::now();
        seen.insert(key.clone(), observation);
    }

    pub fn begin_grace(&self) {
        *self.grace_began.write() = Timestamp::now();
    }

    /// Those that may have changed since then: each one's key, its time, and whether it follows from children.
    pub fn since(&self, since: Option<Timestamp>) -> Vec<(String, Timestamp, bool)> {
        let seen = self.seen.read();
        let is_new = |(_, it): &(_, &Observation)| {
            Some(it.noted) >= since || matches!(it.basis, Basis::Heartbeat(_))
        };
        let told = |(key, it): (&ObjectKey, &Observation)| {
            let is_derived = matches!(it.basis, Basis::Children);
            (key.as_str().into(), it.latest(), is_derived)
        };
        seen.iter().filter(is_new).map(told).collect()
    }

    /// Lets a status from before the restart stand as if it had just been seen, unless that has been done.
    /// It is still shown with the time when it was written.
    pub fn resume(&self, entry: &Entry, lifetime: Duration) -> bool {
        let Ok(age) = Duration::try_from(self.started.duration_since(entry.at)) else {
            return false;
        };
        let mut seen = self.seen.write();
        let is_first = !seen.contains_key(&entry.key);
        if is_first {
            let observation = Observation {
                at: entry.at,
                ..Observation::once(lifetime.saturating_add(age))
            };
            seen.insert(entry.key.clone(), observation);
        }
        is_first
    }

    pub fn forget(&self, key: &ObjectKey) {
        self.seen.write().remove(key);
        self.figures.set(key, None);
    }

    /// Stops the observation from staying current, and says when it expires.
    pub fn doubt(&self, key: &ObjectKey) -> Timestamp {
        self.figures.set(key, None);
        let (at, lifetime) = self.seen.write().get_mut(key).map_or(
            (*self.grace_began.read(), GRACE),
            |observation| {
                observation.noted = Timestamp::now();
                observation.at = observation.latest();
                observation.basis = Basis::Nothing;
                (observation.at, observation.lifetime)
            },
        );
        at.checked_add(lifetime).unwrap_or(Timestamp::MAX)
    }
}

impl Engine {
    /// For a version that is no longer the present one, or not yet observed, that is when it was written.
    pub(crate) fn observed_at(&self, entry: &Entry) -> Timestamp {
        if self
            .store
            .get(&entry.key)
            .is_none_or(|present| present.revision != entry.revision)
        {
            return entry.at;
        }
        let is_record = || {
            self.catalog()
                .get(entry.key.resource())
                .is_some_and(|kind| kind.is_record())
        };
        let observed = entry
            .owner
            .as_ref()
            .filter(|_| is_record())
            .unwrap_or(&entry.key);
        self.last_seen(observed).unwrap_or(entry.at)
    }

    fn last_seen(&self, key: &ObjectKey) -> Option<Timestamp> {
        let observation = self.reconciler.observations.seen.read().get(key).cloned();
        let observation = observation.or_else(|| self.heard_of(key))?;
        let mut oldest = observation.latest();
        if matches!(observation.basis, Basis::Children | Basis::HeardOfChildren) {
            let catalog = self.catalog();
            for child in self.store.children(key) {
                let is_record = catalog
                    .get(child.key.resource())
                    .is_some_and(|kind| kind.is_record());
                if child.flags.has_status && !child.flags.deleting && !is_record {
                    oldest = oldest.min(self.last_seen(&child.key).unwrap_or(child.at));
                }
            }
        }
        Some(oldest)
    }
}
