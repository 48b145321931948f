//! Keeps a namespace's hosted repositories within its Quota.

use std::collections::HashMap;
use std::io;

use paas_kinds::{QuotaSpec, QuotaStatus};
use parking_lot::Mutex;
use setpoint_model::ObjectKey;
use setpoint_model::kinds::LIMITS_NAME;

use super::Repositories;
use super::program::Git;
use crate::Error;
use crate::objects::Typed;

/// The bytes of the pushes that were let in and may not be on disk yet, by namespace.
#[derive(Default)]
pub struct Arrivals(Mutex<HashMap<String, u64>>);

/// Counts a push until it is dropped.
pub struct Room<'a> {
    arrivals: &'a Arrivals,
    namespace: &'a str,
    bytes: u64,
}

impl Repositories {
    /// Room for a push to `git`, whose turn the caller has.
    pub async fn make_room<'a>(
        &'a self,
        namespace: &'a str,
        git: &Git,
        bytes: u64,
    ) -> Result<Room<'a>, Error> {
        match self.take_room(namespace, bytes).await {
            Err(Error::TooLarge(_)) => {
                // Deleted branches and rejected pushes would otherwise count for two weeks.
                git.run(&["gc", "--quiet", "--prune=now"]).await?;
                self.take_room(namespace, bytes).await
            }
            taken => taken,
        }
    }

    /// It is counted before the folder is measured, so of two pushes at once the later one sees the other.
    async fn take_room<'a>(&'a self, namespace: &'a str, bytes: u64) -> Result<Room<'a>, Error> {
        let (room, others) = self.arrivals.count(namespace, bytes);
        let key = ObjectKey::new("quotas", namespace, LIMITS_NAME);
        let quota = Typed::<QuotaSpec, QuotaStatus>::find(&self.engine, &key)?;
        let limit = quota.map(|it| it.spec).unwrap_or_default().repositories;
        let folder = self.root.join(namespace);
        let stored = tokio::task::spawn_blocking(move || setpoint_machine::bytes_in(&folder));
        let stored = stored.await.map_err(io::Error::other)??;
        let used = stored.unwrap_or(u64::MAX).saturating_add(others);
        if used.saturating_add(bytes) <= limit.units() {
            return Ok(room);
        }
        let [bytes, used] = [bytes, used].map(|it| it as f64 / f64::from(1 << 20));
        Err(Error::TooLarge(format!(
            "it is {bytes:.1} MiB, and the repositories of namespace {namespace:?} take {used:.1} MiB of their quota of {limit}; \
             delete branches or Services, or have an administrator raise spec.repositories of the Quota"
        )))
    }
}

impl Arrivals {
    /// Also returns how much else is arriving.
    fn count<'a>(&'a self, namespace: &'a str, bytes: u64) -> (Room<'a>, u64) {
        let mut all = self.0.lock();
        let total = all.entry(namespace.into()).or_default();
        *total += bytes;
        let room = Room {
            arrivals: self,
            namespace,
            bytes,
        };
        (room, *total - bytes)
    }
}

impl Drop for Room<'_> {
    fn drop(&mut self) {
        self.arrivals.0.lock().retain(|namespace, total| {
            if namespace == self.namespace {
                *total -= self.bytes;
            }
            *total > 0
        });
    }
}
