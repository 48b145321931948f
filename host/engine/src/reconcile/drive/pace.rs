//! Keeps each driver to its rate of calls.
//!
//! Calls wait for their turn, but a pass that would wait long is put off instead, so that it holds neither a
//! place in the loop nor an instance, and new objects go before any number of routine looks.

use std::collections::HashMap;
use std::num::NonZeroU32;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;

/// For routine and for urgent passes: the longest line of calls that one joins, and the longest that it is put off.
const PATIENCE: [Duration; 2] = [Duration::from_millis(250), Duration::from_secs(2)];
const MAX_DELAY: [Duration; 2] = [Duration::from_secs(600), Duration::from_secs(30)];

#[derive(Default)]
pub(in crate::reconcile) struct Paces(Mutex<HashMap<String, Clocks>>);

struct Clocks {
    next_call: Instant,
    /// Passes that have begun and not called yet would not show in `next_call`.
    next_pass: Instant,
    /// When the last pass that was put off comes back, so that they come one by one.
    last_return: [Instant; 2],
}

impl Paces {
    /// Takes the next turn, and says when it is.
    pub fn call(&self, plugin: &str, rate: NonZeroU32) -> Instant {
        self.with_clocks(plugin, |clocks, now| {
            let turn = clocks.next_call.max(now);
            clocks.next_call = turn + interval(rate);
            turn
        })
    }

    /// Fails with the time after which the pass should try again.
    pub fn admit(&self, plugin: &str, rate: NonZeroU32, is_urgent: bool) -> Result<(), Duration> {
        let lane = usize::from(is_urgent);
        self.with_clocks(plugin, |clocks, now| {
            let free = clocks.next_call.max(clocks.next_pass).max(now);
            if free - now <= PATIENCE[lane] {
                clocks.next_pass = clocks.next_pass.max(now) + interval(rate);
                return Ok(());
            }
            let back = (free - PATIENCE[lane]).max(clocks.last_return[lane] + interval(rate));
            if back - now > MAX_DELAY[lane] {
                return Err(MAX_DELAY[lane].mul_f64(0.5 + fastrand::f64() / 2.0));
            }
            clocks.last_return[lane] = back;
            Err(back - now)
        })
    }

    fn with_clocks<T>(&self, plugin: &str, then: impl FnOnce(&mut Clocks, Instant) -> T) -> T {
        let now = Instant::now();
        let mut all = self.0.lock();
        let clocks = all.entry(plugin.into()).or_insert(Clocks {
            next_call: now,
            next_pass: now,
            last_return: [now; 2],
        });
        then(clocks, now)
    }
}

fn interval(rate: NonZeroU32) -> Duration {
    Duration::from_secs(1) / rate.get()
}

#[cfg(test)]
mod tests {
    use super::*;

    const RATE: NonZeroU32 = NonZeroU32::new(10).unwrap();

    #[tokio::test(start_paused = true)]
    async fn calls_are_evenly_spaced_for_each_driver_apart() {
        let (paces, now) = (Paces::default(), Instant::now());
        for turn in 0..5 {
            assert_eq!(paces.call("a", RATE) - now, interval(RATE) * turn);
        }
        assert_eq!(paces.call("b", RATE), now);
    }

    #[tokio::test(start_paused = true)]
    async fn an_urgent_pass_goes_before_any_number_of_routine_ones() {
        let paces = Paces::default();
        let admitted = (0..10_000).filter(|_| paces.admit("a", RATE, false).is_ok());
        assert_eq!(admitted.count(), 3);
        assert_eq!(paces.admit("a", RATE, true), Ok(()));
    }
}
