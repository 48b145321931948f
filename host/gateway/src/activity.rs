//! Whether a route is in use, and the wait of the requests that find it asleep.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::{Instant, sleep, timeout};

pub struct Activity {
    state: Mutex<State>,
    demanded: Notify,
    resumed: Notify,
}

struct State {
    visits: usize,
    last_visit: Instant,
    is_dormant: bool,
}

impl Activity {
    /// The longest that a request is held.
    pub const HOLD: Duration = Duration::from_secs(60);

    pub fn new() -> Arc<Self> {
        Arc::new(Self {
            state: Mutex::new(State {
                visits: 0,
                last_visit: Instant::now(),
                is_dormant: false,
            }),
            demanded: Notify::new(),
            resumed: Notify::new(),
        })
    }

    /// While it is, requests are held.
    pub fn is_dormant(&self) -> bool {
        self.state.lock().is_dormant
    }

    /// Waits until no request has been open for `idle`, and turns dormant in the same step.
    pub async fn doze(&self, idle: Duration) {
        loop {
            let left = {
                let mut state = self.state.lock();
                let left = match state.visits {
                    0 => idle.saturating_sub(state.last_visit.elapsed()),
                    _ => idle,
                };
                if state.visits == 0 && left.is_zero() {
                    state.is_dormant = true;
                    return;
                }
                left
            };
            sleep(left).await;
        }
    }

    /// Waits until a request is held.
    pub async fn demanded(&self) {
        while self.state.lock().visits == 0 {
            self.demanded.notified().await;
        }
    }

    /// Lets the held requests go on, and starts the idle time anew.
    pub fn resume(&self) {
        let mut state = self.state.lock();
        (state.is_dormant, state.last_visit) = (false, Instant::now());
        self.resumed.notify_waiters();
    }

    pub fn visit(self: &Arc<Self>) -> Visit {
        let mut state = self.state.lock();
        state.visits += 1;
        if state.is_dormant {
            self.demanded.notify_one();
        }
        Visit {
            activity: self.clone(),
            is_held: state.is_dormant,
        }
    }
}

/// One open request, which keeps its route awake.
pub struct Visit {
    activity: Arc<Activity>,
    is_held: bool,
}

impl Visit {
    pub fn is_held(&self) -> bool {
        self.is_held
    }

    pub async fn released(&self) {
        let resumed = self.activity.resumed.notified();
        if self.activity.is_dormant() {
            // After that the request finds nothing healthy, and says so.
            let _ = timeout(Activity::HOLD, resumed).await;
        }
    }
}

impl Drop for Visit {
    fn drop(&mut self) {
        let mut state = self.activity.state.lock();
        state.visits -= 1;
        state.last_visit = Instant::now();
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn an_open_request_keeps_a_route_awake_and_a_later_one_is_held() {
        let (activity, idle) = (Activity::new(), Duration::from_secs(10));
        let open = activity.visit();
        assert!(timeout(idle * 5, activity.doze(idle)).await.is_err());
        drop(open);
        let closed = Instant::now();
        activity.doze(idle).await;
        assert_eq!(closed.elapsed(), idle);

        assert!(activity.demanded().now_or_never().is_none());
        let held = activity.visit();
        activity.demanded().await;
        assert!(held.is_held() && held.released().now_or_never().is_none());
        activity.resume();
        assert!(held.released().now_or_never().is_some());
    }
}
