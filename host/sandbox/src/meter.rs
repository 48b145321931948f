//! Runs a call in slices, and ends it when its time is up.

use std::future::poll_fn;
use std::io;
use std::pin::Pin;
use std::task::Poll;
use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};
use tokio::sync::Semaphore;
use wasmtime::Engine;

use crate::World;
use crate::ticker::Ticker;

/// A call that has used more than this takes turns with the other long ones.
const LONG_CALL: Duration = Duration::from_millis(5);

pub(crate) struct Meter {
    ticker: Ticker,
    /// One fewer than there are cores, so that however many plugins loop, one thread is left for requests.
    turns: Semaphore,
}

impl Meter {
    pub fn start(engine: Engine) -> io::Result<Self> {
        let cores = std::thread::available_parallelism()?.get();
        Ok(Self {
            ticker: Ticker::start(engine)?,
            turns: Semaphore::new((cores - 1).max(1)),
        })
    }

    /// None when the time was up.
    pub async fn run<F: Future>(&self, world: World, mut call: Pin<&mut F>) -> Option<F::Output> {
        let mut slice =
            |cx: &mut std::task::Context<'_>| self.ticker.during(|| call.as_mut().poll(cx));
        let limit = world.time_limit();
        if !world.is_pure() {
            return tokio::time::timeout(limit, poll_fn(slice)).await.ok();
        }
        // Nearly every call ends in its first slice, which is spared the system calls that read the clock.
        if let Poll::Ready(output) = poll_fn(|cx| Poll::Ready(slice(cx))).await {
            return Some(output);
        }
        let mut used = Duration::ZERO;
        while used < limit {
            let _turn = if used > LONG_CALL {
                self.turns.acquire().await.ok()
            } else {
                None
            };
            // A pure plugin never waits for anything: it is pending only to let others run.
            tokio::task::yield_now().await;
            let before = thread_time();
            if let Poll::Ready(output) = poll_fn(|cx| Poll::Ready(slice(cx))).await {
                return Some(output);
            }
            used += thread_time().saturating_sub(before);
        }
        None
    }
}

/// None once the call has turned out to be a long one. It can then be resumed or dropped.
pub(crate) async fn briefly<F: Future>(mut call: Pin<&mut F>) -> Option<F::Output> {
    let mut used = None;
    poll_fn(|cx| {
        // As in `Meter::run`, the first slice is not timed.
        let before = used.map(|_| thread_time());
        if let Poll::Ready(output) = call.as_mut().poll(cx) {
            return Poll::Ready(Some(output));
        }
        let used = used.get_or_insert(Duration::ZERO);
        *used += before.map_or(Duration::ZERO, |before| {
            thread_time().saturating_sub(before)
        });
        if *used > LONG_CALL {
            Poll::Ready(None)
        } else {
            Poll::Pending
        }
    })
    .await
}

fn thread_time() -> Duration {
    clock_gettime(ClockId::ThreadCPUTime)
        .try_into()
        .unwrap_or_default()
}
