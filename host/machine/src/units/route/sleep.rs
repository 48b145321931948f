//! Stops an idle route's processes, and starts them for the next request. The control plane has no part in it.

use std::sync::Arc;
use std::time::Duration;

use setpoint_gateway::{Activity, Upstream};
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use super::{Routed, Routes, Table};
use crate::machine::Unit;
use crate::protocol::Phase;
use crate::wire::Key;

/// Each is given once, so that a wake which follows at once cannot hide the sleep.
#[derive(Clone, Default)]
pub(super) struct Cues {
    sleep: CancellationToken,
    wake: CancellationToken,
}

/// How one run of a process learns that it is to end in sleep.
pub struct Nap<'a> {
    unit: &'a Unit,
    cues: Cues,
}

impl<'a> Nap<'a> {
    pub fn allow(unit: &'a Unit) -> Self {
        let cues = Cues::default();
        let mut table = unit.machine.routes.table.lock();
        table.cues.insert(unit.key.clone(), cues.clone());
        Self { unit, cues }
    }

    pub async fn unless_begun<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        self.cues.sleep.run_until_cancelled(work).await
    }

    /// If the run ended in sleep, waits for the wake and is true.
    pub async fn sleep_through(self) -> bool {
        if !self.cues.sleep.is_cancelled() {
            return false;
        }
        let unit = self.unit;
        unit.update(|state| {
            (state.phase, state.asleep) = (Phase::Ready, true);
            state.message = "asleep until the next request".into();
        });
        unit.unless_stopped(self.cues.wake.cancelled()).await;
        unit.set(Phase::Working, "waking");
        true
    }
}

impl Drop for Nap<'_> {
    fn drop(&mut self) {
        let mut table = self.unit.machine.routes.table.lock();
        table.cues.remove(&self.unit.key);
    }
}

impl Table {
    pub(super) fn wake(&self, routed: &Routed) {
        let cues = routed.processes().filter_map(|key| self.cues.get(key));
        (cues.filter(|cues| cues.sleep.is_cancelled())).for_each(|cues| cues.wake.cancel());
    }

    fn is_healthy(&self, process: &Key) -> bool {
        let upstream = self.upstreams.get(process);
        upstream.is_some_and(|upstream| upstream.is_healthy())
    }

    /// Only if all are healthy, since sleep would hide a fault, and if nothing else needs them:
    /// another route, or a request from before this route kept count.
    fn put_to_sleep(&self, routed: &Routed) {
        let is_free = |upstream: &Arc<Upstream>| upstream.is_healthy() && upstream.in_flight() == 0;
        let may_sleep =
            |key| self.upstreams.get(key).is_some_and(is_free) && self.naming(key).count() == 1;
        if routed.processes().all(may_sleep) {
            for key in routed.processes() {
                if let Some((upstream, cues)) = self.upstreams.get(key).zip(self.cues.get(key)) {
                    upstream.set_healthy(false);
                    cues.sleep.cancel();
                }
            }
        }
    }

    fn is_asleep(&self, routed: &Routed) -> bool {
        let sleeps = |cues: &Cues| cues.sleep.is_cancelled() && !cues.wake.is_cancelled();
        let mut processes = routed.processes().peekable();
        processes.peek().is_some() && processes.all(|key| self.cues.get(key).is_some_and(sleeps))
    }

    fn is_waking(&self, routed: &Routed) -> bool {
        let mut processes = routed.processes().peekable();
        processes.peek().is_some() && !processes.any(|key| self.is_healthy(key))
    }
}

impl Routes {
    fn with<T>(&self, key: &Key, then: impl FnOnce(&Table, &Routed) -> T) -> Option<T> {
        let table = self.table.lock();
        Some(then(&table, table.routes.get(key)?))
    }

    /// May be cancelled at any wait, and then be begun again for the route's next spec.
    pub(super) async fn sleep_when_idle(&self, key: &Key) {
        let parts = self.with(key, |_, Routed { spec, activity, .. }| {
            // A canary is there to be watched.
            let idle = spec.idle_seconds.filter(|_| spec.canary.is_none());
            let idle = idle.map(|seconds| Duration::from_secs(seconds.max(1).into()));
            Some((activity.clone()?, idle))
        });
        let Some((activity, idle)) = parts.flatten() else {
            return;
        };
        loop {
            let mut must_wake = activity.is_dormant();
            if !must_wake {
                let Some(idle) = idle else { return };
                activity.doze(idle).await;
                self.with(key, Table::put_to_sleep);
            }
            if idle.is_some() && self.with(key, Table::is_asleep) == Some(true) {
                activity.demanded().await;
                must_wake = true;
            }
            self.with(key, Table::wake);
            let started = Instant::now();
            while must_wake
                && self.with(key, Table::is_waking) == Some(true)
                && started.elapsed() < Activity::HOLD
            {
                // The wait adds a small share to however long the app takes.
                sleep(started.elapsed() / 100 + Duration::from_millis(1)).await;
            }
            activity.resume();
        }
    }
}
