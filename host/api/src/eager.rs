//! Polls a future again at once when it has woken itself.
//!
//! hyper hands a request's body to its handler through a channel, although both are in one task. tokio takes that
//! wake for a yield and rouses a second thread, which costs a short request more than all its work.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicU8, Ordering::AcqRel};
use std::task::{Context, Poll, Wake, Waker};

use futures::task::AtomicWaker;

const POLLING: u8 = 1;
const WOKEN: u8 = 2;
/// After so many polls in a row, other tasks get their turn.
const ROUNDS: usize = 4;

#[derive(Default)]
struct Relay {
    state: AtomicU8,
    task: AtomicWaker,
}

impl Wake for Relay {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        if self.state.fetch_or(WOKEN, AcqRel) & POLLING == 0 {
            self.task.wake();
        }
    }
}

pub(crate) async fn eagerly<F: Future>(future: F) -> F::Output {
    let (mut future, relay) = (pin!(future), Arc::<Relay>::default());
    let waker = Waker::from(relay.clone());
    poll_fn(|task| {
        relay.task.register(task.waker());
        for _ in 0..ROUNDS {
            relay.state.swap(POLLING, AcqRel);
            let polled = future.as_mut().poll(&mut Context::from_waker(&waker));
            if relay.state.swap(0, AcqRel) & WOKEN == 0 || polled.is_ready() {
                return polled;
            }
        }
        task.waker().wake_by_ref();
        Poll::Pending
    })
    .await
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_future_that_keeps_waking_itself_still_yields_and_is_woken_from_outside() {
        let (mut polls, outer) = (0, Arc::<Relay>::default());
        let kept = AtomicWaker::new();
        let mut future = pin!(eagerly(poll_fn(|task| {
            polls += 1;
            match polls {
                ..=ROUNDS => task.waker().wake_by_ref(),
                _ if polls == ROUNDS + 1 => kept.register(task.waker()),
                _ => return Poll::Ready(polls),
            }
            Poll::Pending
        })));
        let waker = Waker::from(outer.clone());
        let mut poll = || future.as_mut().poll(&mut Context::from_waker(&waker));
        let was_woken = || outer.state.swap(0, AcqRel) == WOKEN;
        assert!(poll().is_pending() && was_woken());
        assert!(poll().is_pending() && !was_woken());
        kept.wake();
        assert!(was_woken());
        assert_eq!(poll(), Poll::Ready(ROUNDS + 2));
    }
}
