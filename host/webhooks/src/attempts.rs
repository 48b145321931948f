//! The latest attempts of a webhook of the format `render`, whose clients list them. They live in its status.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use setpoint_model::{Object, Report};

const FIELD: &str = "deliveries";
const KEPT: usize = 50;

#[derive(Serialize, Deserialize)]
pub struct Attempt {
    pub at: Timestamp,
    /// The message's `webhook-id` and `type`.
    pub id: String,
    pub r#type: String,
    /// None when no answer came.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<u16>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

/// The newest first.
pub struct Attempts(pub Vec<Attempt>);

impl Attempts {
    pub fn of(webhook: &Object) -> Self {
        let kept = webhook.status.as_ref().map(|status| &status[FIELD]);
        let kept = kept.and_then(|kept| Vec::deserialize(kept).ok());
        Self(kept.unwrap_or_default())
    }

    pub(crate) fn note(&mut self, attempt: Attempt) {
        self.0.insert(0, attempt);
        self.0.truncate(KEPT);
    }

    pub(crate) fn add_to(&self, mut report: Report) -> Report {
        if !self.0.is_empty() {
            (report.fields).insert(FIELD.into(), serde_json::json!(self.0));
        }
        report
    }
}
