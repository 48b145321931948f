//! Writes and questions that wait for someone else's word. All that is known of one is in its Approval.

mod decide;
mod expiry;
mod hold;
mod judges;
mod state;

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use setpoint_model::Revision;
use setpoint_model::kinds::{ApprovalReason, ApprovalSpec, Verb};
use setpoint_store::Entry;

pub(crate) use {
    decide::Decision,
    state::{Phase, State},
};

use crate::access::Identity;
use crate::error::abridge;
use crate::requests::KeptIntent;

/// One reason for a hold.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Need {
    pub reason: ApprovalReason,
    pub seconds: u32,
    /// When the list of approvers was written.
    pub named_at: Revision,
}

/// Sealed beside a pending Approval, since a held write may have a Secret's values.
#[derive(Serialize, Deserialize)]
struct Request {
    requester: Identity,
    needs: Vec<Need>,
    /// None for a question.
    intents: Vec<KeptIntent>,
    /// What the intents do: each a verb, a resource and a namespace.
    rights: Vec<(Verb, String, String)>,
    /// The idempotency key and the fingerprint that the answer is to be kept under.
    claim: Option<(String, String)>,
}

/// A write that was not made, and waits in this pending Approval.
#[derive(Clone, Debug)]
pub struct Held {
    pub approval: Arc<Entry>,
}

impl fmt::Display for Held {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let key = &self.approval.key;
        let spec: ApprovalSpec = self.approval.spec().map_err(|_| fmt::Error)?;
        let reasons = spec.reasons.iter().map(|reason| {
            let policy = reason.policy.as_deref().unwrap_or_default();
            format!("policy {policy}: {}", reason.message)
        });
        let place = match key.namespace() {
            "" => "--global".into(),
            namespace => format!("-n {namespace}"),
        };
        write!(
            f,
            "{} is held for approval, and nothing has changed ({}): it is done if someone else runs `setpoint approve {} {place}` before {}",
            spec.summary,
            abridge(reasons, "; "),
            key.name(),
            spec.expires_at
        )
    }
}
