//! For each tenant, its share of the policy slots and its warm instances.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use setpoint_model::Digest;
use tokio::sync::Semaphore;

use crate::LIMITS;
use crate::instance::Instance;
use crate::wit::review;

pub(crate) type Policy = Box<Instance<review::Guest>>;

#[derive(Default)]
pub(crate) struct Tenants(Mutex<State>);

#[derive(Default)]
struct State {
    lanes: HashMap<String, Vec<Arc<Lane>>>,
    /// The size of `lanes` at which it is next cleared of tenants that have nothing at work or warm.
    sweep_at: usize,
    /// The most recently used is last.
    warm: Vec<(Arc<Lane>, Policy)>,
}

/// One component's reviews for one tenant. An instance never leaves its lane.
pub(crate) struct Lane {
    digest: Digest,
    pub slots: Semaphore,
    pub tenant_slots: Arc<Semaphore>,
}

impl Tenants {
    pub fn lane(&self, digest: Digest, tenant: &str) -> Arc<Lane> {
        let mut state = self.0.lock();
        if let Some(lane) = state
            .lanes
            .get(tenant)
            .and_then(|lanes| lanes.iter().find(|lane| lane.digest == digest))
        {
            return lane.clone();
        }
        if state.lanes.len() >= state.sweep_at {
            state.sweep();
        }
        let lanes = state.lanes.entry(tenant.into()).or_default();
        let tenant_slots = match lanes.first() {
            Some(other) => other.tenant_slots.clone(),
            None => Arc::new(Semaphore::new(LIMITS.reviews_per_tenant)),
        };
        let slots = Semaphore::new(LIMITS.reviews_per_tenant_and_component);
        let lane = Arc::new(Lane {
            digest,
            slots,
            tenant_slots,
        });
        lanes.push(lane.clone());
        lane
    }

    pub fn take_warm(&self, lane: &Arc<Lane>) -> Option<Policy> {
        let warm = &mut self.0.lock().warm;
        let index = warm
            .iter()
            .rposition(|(owner, _)| Arc::ptr_eq(owner, lane))?;
        Some(warm.remove(index).1)
    }

    /// The caller still holds its slot, which covers the instance that this may push out until that is dropped.
    pub fn keep_warm(&self, lane: Arc<Lane>, instance: Policy) {
        let mut state = self.0.lock();
        state.warm.push((lane, instance));
        let oldest = (state.warm.len() > LIMITS.warm_instances).then(|| state.warm.remove(0));
        drop(state);
        drop(oldest);
    }

    pub fn forget(&self, digest: Digest) {
        let mut state = self.0.lock();
        state.warm.retain(|(lane, _)| lane.digest != digest);
        state.sweep();
    }
}

impl State {
    fn sweep(&mut self) {
        self.lanes.retain(|_, lanes| {
            lanes.retain(|lane| Arc::strong_count(lane) > 1);
            !lanes.is_empty()
        });
        self.sweep_at = 2 * self.lanes.len();
    }
}
