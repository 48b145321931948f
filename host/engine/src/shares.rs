//! Limits how much of one kind of work each namespace has under way.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

#[derive(Default)]
pub(crate) struct Shares<const EACH: usize>(Mutex<HashMap<String, Weak<Semaphore>>>);

impl<const EACH: usize> Shares<EACH> {
    pub async fn take(&self, namespace: &str) -> OwnedSemaphorePermit {
        let permit = self.of(namespace).acquire_owned().await;
        permit.expect("nothing closes a share")
    }

    pub fn try_take(&self, namespace: &str) -> Option<OwnedSemaphorePermit> {
        self.of(namespace).try_acquire_owned().ok()
    }

    fn of(&self, namespace: &str) -> Arc<Semaphore> {
        let mut all = self.0.lock();
        if let Some(share) = all.get(namespace).and_then(Weak::upgrade) {
            return share;
        }
        if all.len() == all.capacity() {
            all.retain(|_, share| share.strong_count() > 0);
        }
        let share = Arc::new(Semaphore::new(EACH));
        all.insert(namespace.into(), Arc::downgrade(&share));
        share
    }
}
