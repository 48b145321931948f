//! Approvals: writes and questions that wait for someone else's word.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{APPROVALS, GLOBAL_APPROVALS, any_object};

pub const MAX_HOLD_SECONDS: u32 = 30 * 24 * 60 * 60;

pub fn is_approval(resource: &str) -> bool {
    matches!(resource, APPROVALS | GLOBAL_APPROVALS)
}

/// Who decides the writes that a policy holds, and how long they have.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct ApprovalRule {
    /// As discovery shows them. With neither users nor groups, anyone else who may make the write.
    #[schemars(length(max = 256))]
    pub users: Vec<String>,
    #[schemars(length(max = 256))]
    pub groups: Vec<String>,
    #[schemars(range(min = 1, max = MAX_HOLD_SECONDS))]
    pub expires_after_seconds: u32,
}

impl Default for ApprovalRule {
    fn default() -> Self {
        Self {
            users: Vec::new(),
            groups: Vec::new(),
            expires_after_seconds: 24 * 60 * 60,
        }
    }
}

/// A write that a policy holds, or a Run's question. The server makes it; someone other than its
/// requester approves or rejects it.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ApprovalSpec {
    /// The user in whose name, and with whose rights, the write will be made.
    pub requester: String,
    /// What is asked, in one line.
    pub summary: String,
    pub reasons: Vec<ApprovalReason>,
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub expires_at: Timestamp,
    /// As a dry run gives it. The write is made only if this is still its plan.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(schema_with = "any_object")]
    pub plan: Option<Value>,
    /// The Run that asks, for a question.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub run: Option<String>,
}

/// Why an approval is needed, and whose.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ApprovalReason {
    /// Absent for a Run's question.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub policy: Option<String>,
    /// The object concerned.
    pub subject: String,
    pub message: String,
    /// If there are users or groups, the approver must be among them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub users: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub groups: Vec<String>,
}
