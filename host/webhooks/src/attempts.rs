//! Each webhook's latest attempts. They are in memory only, so that a delivery writes nothing.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use jiff::Timestamp;
use parking_lot::Mutex;

const KEPT: usize = 200;

#[derive(Clone)]
pub struct Attempt {
    pub at: Timestamp,
    /// The message's `webhook-id` and `type`.
    pub id: String,
    pub r#type: String,
    /// None when no answer came.
    pub status: Option<u16>,
    pub error: Option<String>,
}

#[derive(Clone, Default)]
pub struct Attempts(Arc<Mutex<HashMap<String, VecDeque<Attempt>>>>);

impl Attempts {
    /// The newest first.
    pub fn of(&self, webhook_uid: &str) -> Vec<Attempt> {
        let kept = self.0.lock().get(webhook_uid).cloned();
        kept.unwrap_or_default().into()
    }

    pub(crate) fn note(&self, webhook_uid: &str, attempt: Attempt) {
        let mut all = self.0.lock();
        let kept = all.entry(webhook_uid.into()).or_default();
        kept.push_front(attempt);
        kept.truncate(KEPT);
    }

    pub(crate) fn forget(&self, webhook_uid: &str) {
        self.0.lock().remove(webhook_uid);
    }
}
