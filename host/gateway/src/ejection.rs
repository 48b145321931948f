//! Sets an upstream aside while its requests fail, whatever its probe says.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;

const FAILURES_IN_A_ROW: u32 = 5;
const FIRST_PAUSE: Duration = Duration::from_secs(5);
const MAX_PAUSE: Duration = Duration::from_secs(80);

#[derive(Default)]
pub(crate) struct Ejection {
    /// Spares a sound upstream's requests the lock and the clock.
    is_failing: AtomicBool,
    streak: Mutex<Streak>,
}

#[derive(Default)]
struct Streak {
    failures: u32,
    pause: Duration,
    until: Option<Instant>,
}

impl Streak {
    fn is_ejected(&self) -> bool {
        self.until.is_some_and(|until| Instant::now() < until)
    }
}

impl Ejection {
    pub fn is_ejected(&self) -> bool {
        self.is_failing.load(Relaxed) && self.streak.lock().is_ejected()
    }

    /// After a pause, one more failure begins a longer one, and one success ends the streak.
    pub fn note(&self, has_failed: bool) {
        if !has_failed && !self.is_failing.load(Relaxed) {
            return;
        }
        let mut streak = self.streak.lock();
        // These began before the pause, or had nowhere else to go.
        if streak.is_ejected() {
            return;
        }
        self.is_failing.store(has_failed, Relaxed);
        if !has_failed {
            *streak = Streak::default();
            return;
        }
        streak.failures = streak.failures.saturating_add(1);
        if streak.failures >= FAILURES_IN_A_ROW {
            streak.pause = (streak.pause * 2).clamp(FIRST_PAUSE, MAX_PAUSE);
            streak.until = Some(Instant::now() + streak.pause);
        }
    }
}

#[cfg(test)]
mod tests {
    use tokio::time::advance;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn pauses_grow_while_it_fails_and_one_success_clears_its_name() {
        let ejection = Ejection::default();
        for _ in 0..FAILURES_IN_A_ROW {
            assert!(!ejection.is_ejected());
            ejection.note(true);
        }
        for pause in [FIRST_PAUSE, FIRST_PAUSE * 2] {
            advance(pause * 9 / 10).await;
            assert!(ejection.is_ejected());
            advance(pause / 10).await;
            assert!(!ejection.is_ejected());
            ejection.note(pause == FIRST_PAUSE);
        }
        ejection.note(true);
        assert!(!ejection.is_ejected());
    }
}
