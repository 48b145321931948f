//! Bounds the requests that wait on one cluster, so that one that hangs leaves a driver's passes to the others.

use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::{Instant, timeout_at};

use crate::Error;

/// Fewer than the passes that the loop gives a driver.
const IN_FLIGHT: usize = 8;
/// Nobody waits in a line that has not moved for this long.
const PATIENCE: Duration = Duration::from_secs(2);

pub(crate) struct Gate {
    places: Semaphore,
    moved: Mutex<Instant>,
}

impl Gate {
    pub fn new() -> Self {
        Self {
            places: Semaphore::new(IN_FLIGHT),
            moved: Mutex::new(Instant::now()),
        }
    }

    pub async fn enter(&self) -> Result<SemaphorePermit<'_>, Error> {
        let mut turn = std::pin::pin!(self.places.acquire());
        loop {
            let moved = *self.moved.lock();
            if let Ok(Ok(place)) = timeout_at(moved + PATIENCE, &mut turn).await {
                *self.moved.lock() = Instant::now();
                return Ok(place);
            }
            if *self.moved.lock() == moved {
                return Err(Error::Busy);
            }
        }
    }
}
