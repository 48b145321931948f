//! A delivery that keeps failing. It lives in the webhook's status, and so outlasts a restart.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use setpoint_model::{Object, READY, Revision};

use crate::message::Refusal;

const FIRST_DELAY: Duration = Duration::from_secs(1);
const MAX_DELAY: Duration = Duration::from_hours(1);

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Setback {
    /// The event that the later ones wait behind.
    pub pending_revision: Revision,
    pub attempts: u32,
    pub last_error: String,
    /// None once the receiver has said that it is gone.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub next_attempt_at: Option<Timestamp>,
}

impl Setback {
    /// An edit of the spec starts afresh.
    pub fn of(webhook: &Object) -> Option<Self> {
        webhook.condition(READY)?;
        Self::deserialize(webhook.status.as_ref()?).ok()
    }

    pub fn after(earlier: Option<&Self>, revision: Revision, refusal: Refusal) -> Self {
        let failures = earlier.map_or(0, |earlier| earlier.attempts);
        let delay = delay(failures, refusal.retry_after);
        Self {
            pending_revision: revision,
            attempts: failures.saturating_add(1),
            last_error: refusal.cause,
            next_attempt_at: (!refusal.gone).then(|| Timestamp::now() + delay),
        }
    }

    pub async fn wait(&self) {
        let Some(time) = self.next_attempt_at else {
            return std::future::pending().await;
        };
        let left = Duration::try_from(time.duration_since(Timestamp::now()));
        tokio::time::sleep(left.unwrap_or_default().min(MAX_DELAY)).await;
    }
}

fn delay(earlier_failures: u32, asked: Option<Duration>) -> Duration {
    let doubled = FIRST_DELAY.saturating_mul(2u32.saturating_pow(earlier_failures));
    let spread = doubled.min(MAX_DELAY).mul_f64(1.0 - fastrand::f64() / 4.0);
    spread.max(asked.unwrap_or_default()).min(MAX_DELAY)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn delays_grow_up_to_a_limit_that_no_receiver_can_raise() {
        assert!(delay(0, None) <= FIRST_DELAY);
        assert!((0..11).all(|failures| delay(failures, None) < delay(failures + 1, None)));
        assert!((MAX_DELAY / 2..=MAX_DELAY).contains(&delay(u32::MAX, None)));
        assert_eq!(delay(0, Some(MAX_DELAY / 2)), MAX_DELAY / 2);
        assert_eq!(delay(0, Some(Duration::MAX)), MAX_DELAY);
    }
}
