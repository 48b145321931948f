//! Lines up writers that would otherwise only undo each other's attempts.

use std::hash::{BuildHasher, Hash, RandomState};

use tokio::sync::{Mutex, MutexGuard};

use crate::Error;

const STRIPES: usize = 256;
const MAX_ATTEMPTS: usize = 64;

/// The store's guards keep writes correct without these.
pub(crate) struct Locks {
    pub objects: Stripes,
    pub plans: Stripes,
    pub receipts: Stripes,
}

pub(crate) struct Stripes(Vec<Mutex<()>>, RandomState);

impl Default for Locks {
    fn default() -> Self {
        let stripes = || {
            Stripes(
                (0..STRIPES).map(|_| Mutex::new(())).collect(),
                RandomState::new(),
            )
        };
        Self {
            objects: stripes(),
            plans: stripes(),
            receipts: stripes(),
        }
    }
}

impl Stripes {
    pub async fn lock(&self, key: impl Hash) -> MutexGuard<'_, ()> {
        self.0[self.1.hash_one(key) as usize % STRIPES].lock().await
    }

    /// Repeats an attempt while what it read has changed under it. Only a second attempt waits its turn.
    pub async fn retry<T, F: Future<Output = Result<T, Error>>>(
        &self,
        key: impl Hash,
        attempt: impl Fn() -> F,
    ) -> Result<T, Error> {
        let mut turn = None;
        for _ in 0..MAX_ATTEMPTS {
            match attempt().await {
                Err(error) if error.is_stale() && turn.is_none() => {
                    turn = Some(self.lock(&key).await)
                }
                Err(error) if error.is_stale() => {}
                done => return done,
            }
        }
        Err(Error::Conflict(
            "what this write depends on keeps changing: try again".into(),
        ))
    }
}
