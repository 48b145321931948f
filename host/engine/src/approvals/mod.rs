//! Writes and questions that wait for someone else's word. All that is known of one is in its Approval.

mod children;
mod decide;
mod expiry;
mod hold;
mod judges;
mod state;
mod writers;

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use setpoint_model::kinds::{APPROVALS, ApprovalReason, ApprovalSpec, GLOBAL_APPROVALS, Verb};
use setpoint_model::{ObjectKey, Revision};
use setpoint_store::Entry;

pub(crate) use {
    children::Awaited,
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
    /// The object whose write it is for, once that is staged.
    #[serde(skip)]
    pub write: Option<ObjectKey>,
}

/// Sealed beside a pending Approval, since a held write may have a Secret's values.
#[derive(Default, Serialize, Deserialize)]
struct Request {
    requester: Identity,
    /// Several users may be behind a composed change.
    others: Vec<Identity>,
    parent: Option<children::Parent>,
    needs: Vec<Need>,
    /// None for a question, or for a composite's children.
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
        let spec: ApprovalSpec = self.approval.spec().map_err(|_| fmt::Error)?;
        f.write_str(&announce(&self.approval.key, &spec))
    }
}

/// What is held, why, and how it is let through.
pub(crate) fn announce(key: &ObjectKey, spec: &ApprovalSpec) -> String {
    let reasons = spec.reasons.iter().map(|reason| {
        let policy = reason.policy.as_deref().unwrap_or_default();
        format!("policy {policy}: {}", reason.message)
    });
    let mut reasons: Vec<_> = reasons.collect();
    reasons.dedup();
    let place = match key.namespace() {
        "" => "--global".into(),
        namespace => format!("-n {namespace}"),
    };
    format!(
        "{} is held for approval, and nothing has changed: it is done if someone else runs `setpoint approve {} {place}` before {} ({})",
        spec.summary,
        key.name(),
        spec.expires_at,
        abridge(reasons, "; ")
    )
}

/// With no namespace, of a GlobalApproval.
pub(crate) fn key_in(namespace: &str, name: &str) -> ObjectKey {
    match namespace {
        "" => ObjectKey::global(GLOBAL_APPROVALS, name),
        _ => ObjectKey::new(APPROVALS, namespace, name),
    }
}
