//! For each tenant, its share of the policy slots and its warm instances.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use setpoint_model::Digest;
use tokio::sync::{Semaphore, SemaphorePermit};

use crate::LIMITS;
use crate::instance::Instance;
use crate::wit::review;

pub(crate) type Policy = Box<Instance<review::Guest>>;

/// A tenant whose reviews crash gets a tenth of the time for them.
const REST_PER_CRASH: u32 = 9;
const LONGEST_REST: Duration = Duration::from_millis(250);

pub(crate) struct Tenants {
    state: Mutex<State>,
    long_reviews: Semaphore,
}

impl Default for Tenants {
    fn default() -> Self {
        Self {
            state: Mutex::default(),
            long_reviews: Semaphore::new(LIMITS.long_reviews),
        }
    }
}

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
    pub share: Arc<Share>,
}

/// What all of a tenant's lanes have between them.
pub(crate) struct Share {
    pub slots: Semaphore,
    long_reviews: Semaphore,
    resting: Semaphore,
}

impl Share {
    /// Holds up this tenant alone, after a review that took this long to crash.
    pub async fn rest(&self, wasted: Duration) {
        let _turn = self.resting.acquire().await;
        tokio::time::sleep((wasted * REST_PER_CRASH).min(LONGEST_REST)).await;
    }
}

/// Leave for a review to go on for long.
pub(crate) type Seat<'a> = [SemaphorePermit<'a>; 2];

impl Tenants {
    pub fn try_seat<'a>(&'a self, share: &'a Share) -> Option<Seat<'a>> {
        let own = share.long_reviews.try_acquire().ok()?;
        Some([own, self.long_reviews.try_acquire().ok()?])
    }

    pub async fn seat<'a>(&'a self, share: &'a Share) -> Option<Seat<'a>> {
        let own = share.long_reviews.acquire().await.ok()?;
        Some([own, self.long_reviews.acquire().await.ok()?])
    }

    pub fn lane(&self, digest: Digest, tenant: &str) -> Arc<Lane> {
        let mut state = self.state.lock();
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
        let share = match lanes.first() {
            Some(other) => other.share.clone(),
            None => Arc::new(Share {
                slots: Semaphore::new(LIMITS.reviews_per_tenant),
                long_reviews: Semaphore::new(LIMITS.long_reviews_per_tenant),
                resting: Semaphore::new(1),
            }),
        };
        let slots = Semaphore::new(LIMITS.reviews_per_tenant_and_component);
        let lane = Arc::new(Lane {
            digest,
            slots,
            share,
        });
        lanes.push(lane.clone());
        lane
    }

    pub fn take_warm(&self, lane: &Arc<Lane>) -> Option<Policy> {
        let warm = &mut self.state.lock().warm;
        let index = warm
            .iter()
            .rposition(|(owner, _)| Arc::ptr_eq(owner, lane))?;
        Some(warm.remove(index).1)
    }

    /// The caller still holds its slot, which covers the instance that this may push out until that is dropped.
    pub fn keep_warm(&self, lane: Arc<Lane>, instance: Policy) {
        let mut state = self.state.lock();
        state.warm.push((lane, instance));
        let oldest = (state.warm.len() > LIMITS.warm_instances).then(|| state.warm.remove(0));
        drop(state);
        drop(oldest);
    }

    pub fn forget(&self, digest: Digest) {
        let mut state = self.state.lock();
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
