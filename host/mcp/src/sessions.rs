//! Whose each session is, and when it ends. Only protocol versions before 2026-07-28 have them.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use rmcp::transport::streamable_http_server::SessionManager;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use setpoint_engine::{Caller, Engine};
use setpoint_model::kinds::{DEFINITIONS, Verb};
use tokio::time::Instant;
use tokio_util::sync::{CancellationToken, DropGuard};

/// Past this, a user's least recently used session ends.
const MAX_PER_USER: usize = 256;
const MAX_IDLE: Duration = Duration::from_hours(24);

pub struct Sessions {
    pub manager: Arc<LocalSessionManager>,
    /// By user, and then by id.
    open: Mutex<HashMap<String, HashMap<String, Session>>>,
}

struct Session {
    used: Instant,
    _ends: DropGuard,
}

impl Sessions {
    pub fn new() -> Self {
        let mut manager = LocalSessionManager::default();
        // rmcp does not see the calls that are answered directly, so it cannot tell what is idle.
        manager.session_config.keep_alive = None;
        // Older clients fail on the empty event that carries this.
        manager.session_config.sse_retry = None;
        Self {
            manager: Arc::new(manager),
            open: Mutex::default(),
        }
    }

    /// Whether the session is the caller's. If so, it counts as used.
    pub fn admits(&self, caller: &Caller, id: &str) -> bool {
        let mut open = self.open.lock();
        let session = open.get_mut(caller.name()).and_then(|own| own.get_mut(id));
        session.map(|it| it.used = Instant::now()).is_some()
    }

    pub fn begin(self: &Arc<Self>, engine: Arc<Engine>, caller: Caller, id: String) {
        let ended = CancellationToken::new();
        let session = Session {
            used: Instant::now(),
            _ends: ended.clone().drop_guard(),
        };
        let mut open = self.open.lock();
        let own = open.entry(caller.name().into()).or_default();
        if own.len() >= MAX_PER_USER
            && let Some(oldest) = own.values().map(|it| it.used).min()
        {
            own.retain(|_, it| it.used != oldest);
        }
        own.insert(id.clone(), session);
        let sessions = self.clone();
        tokio::spawn(async move {
            tokio::select! {
                () = ended.cancelled() => {}
                () = sessions.idle(&caller, &id) => {}
                // Everyone may read Definitions, so this is the token's own end.
                _ = engine.lapsed(&caller, Verb::Get, DEFINITIONS, "") => {}
            }
            sessions.end(&caller, &id);
            _ = sessions.manager.close_session(&id.into()).await;
        });
    }

    pub fn end(&self, caller: &Caller, id: &str) {
        let mut open = self.open.lock();
        if let Some(own) = open.get_mut(caller.name()) {
            own.remove(id);
            if own.is_empty() {
                open.remove(caller.name());
            }
        }
    }

    async fn idle(&self, caller: &Caller, id: &str) {
        let deadline = || Some(self.open.lock().get(caller.name())?.get(id)?.used + MAX_IDLE);
        while let Some(deadline) = deadline().filter(|at| *at > Instant::now()) {
            tokio::time::sleep_until(deadline).await;
        }
    }
}
