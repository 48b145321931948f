//! An Approval's status.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use setpoint_model::{Condition, READY, Report, STALLED, Truth, whole_seconds};
use setpoint_store::Entry;

use crate::admission::{Action, Stage};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Phase {
    #[default]
    Pending,
    /// And its write is made.
    Approved,
    Rejected,
    Expired,
    /// It was approved too late: its plan no longer held.
    Outdated,
    /// Its Run has ended, or its composite is deleted.
    Withdrawn,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(crate) struct State {
    pub phase: Phase,
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub decided_by: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub decided_at: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub comment: Option<String>,
    /// What was done to each object.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub results: Vec<Value>,
}

impl State {
    pub fn pending() -> Self {
        Self {
            message: "waits for someone to approve or reject it".into(),
            ..Self::default()
        }
    }

    pub fn ended(phase: Phase, message: impl Into<String>) -> Self {
        Self {
            phase,
            message: message.into(),
            decided_at: Some(whole_seconds(Timestamp::now())),
            ..Self::default()
        }
    }

    pub fn of(approval: &Entry) -> Self {
        serde_json::from_value(approval.object().status.unwrap_or_default()).unwrap_or_default()
    }

    /// Why the Approval cannot be decided, or waited for, any more.
    pub fn explain(&self, approval: &Entry) -> String {
        let comment = self.comment.as_ref().map(|text| format!(": {text}"));
        let name = approval.key.name();
        format!(
            "Approval {name:?} {}{}",
            self.message,
            comment.unwrap_or_default()
        )
    }

    pub fn report(&self) -> Report {
        let mut report = Report::from_status(json!(self)).unwrap_or_default();
        let reason = format!("{:?}", self.phase);
        let condition = |name, truth| Condition::new(name, truth, &reason, &self.message);
        report.set(match self.phase {
            Phase::Approved => condition(READY, Truth::True),
            _ => condition(READY, Truth::False),
        });
        if !matches!(self.phase, Phase::Pending | Phase::Approved) {
            report.set(condition(STALLED, Truth::True));
        }
        report
    }

    /// Ends a pending Approval, and forgets its write.
    pub fn stage(&self, stage: &mut Stage<'_>, approval: &Entry) {
        let action = match self.phase {
            Phase::Approved => Action::Approved,
            Phase::Rejected => Action::Rejected,
            _ => Action::Observed,
        };
        stage.update_record(approval, self.report(), None, action);
    }
}
