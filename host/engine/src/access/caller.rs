//! An authenticated user.

use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use setpoint_model::kinds::TokenSpec;
use setpoint_model::{Digest, ObjectKey};
use setpoint_store::Entry;

use super::Grant;
use crate::catalog::spec_of;

/// The user of `admin.token`.
pub(crate) const FIRST_ADMIN: &str = "token:admin";
const SYSTEM: &str = "system:setpoint";
/// A longer line of minters is cut at its end. Its start is what tells who is behind a token.
pub(crate) const MAX_MINTERS: usize = 16;

#[derive(Clone, Debug)]
pub struct Caller(Arc<Identity>);

/// A caller as it is stored for later, with a Run or an Approval.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Identity {
    pub name: String,
    minted_by: Vec<String>,
    groups: Vec<String>,
    /// The role that comes with a token. Bindings add to it.
    grant: Option<Grant>,
    token: Option<Digest>,
    expires_at: Option<Timestamp>,
}

impl Caller {
    /// The host itself.
    pub fn system() -> Self {
        Self(Arc::new(Identity {
            name: SYSTEM.into(),
            grant: Some(Grant {
                namespace: None,
                role: "admin".into(),
            }),
            ..Identity::default()
        }))
    }

    /// A door's own stand-in, for a request that it has checked by other means.
    pub fn developer(name: String, namespace: &str) -> Self {
        Self(Arc::new(Identity {
            name,
            grant: Some(Grant {
                namespace: Some(namespace.into()),
                role: "developer".into(),
            }),
            ..Identity::default()
        }))
    }

    /// Someone whom an identity provider vouches for. They hold only what bindings give them.
    pub fn external(name: String, groups: Vec<String>, expires_at: Timestamp) -> Self {
        Self(Arc::new(Identity {
            name,
            groups,
            expires_at: Some(expires_at),
            ..Identity::default()
        }))
    }

    pub(super) fn of_token(entry: &Entry) -> Option<(Digest, Self)> {
        let spec: TokenSpec = spec_of(entry)?;
        let identity = Identity {
            name: token_user(&entry.key),
            minted_by: spec.minted_by,
            groups: Vec::new(),
            grant: Some(Grant::in_place_of(&entry.key, spec.role)),
            token: spec.hash,
            expires_at: spec.expires_at,
        };
        Some((spec.hash?, Self(Arc::new(identity))))
    }

    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// For a token: the users that minted it, from the first to its own creator.
    pub fn minted_by(&self) -> &[String] {
        &self.0.minted_by
    }

    /// As an event has them: none for the usual token, which the first administrator minted.
    pub(crate) fn notable_minters(&self) -> &[String] {
        match self.minted_by() {
            [only] if only == FIRST_ADMIN => &[],
            minters => minters,
        }
    }

    /// What [`Self::minted_by`] is for a token that this caller makes.
    pub(crate) fn minters_of_next(&self) -> Vec<String> {
        let mut minters = self.0.lineage();
        minters.retain(|name| name != SYSTEM);
        minters.truncate(MAX_MINTERS);
        minters
    }

    pub(crate) fn identity(&self) -> Identity {
        (*self.0).clone()
    }

    /// An identity provider's word is taken to hold for as long as what its user began.
    pub(super) fn of_identity(identity: &Identity) -> Self {
        Self(Arc::new(Identity {
            expires_at: identity.token.and(identity.expires_at),
            ..identity.clone()
        }))
    }

    pub fn groups(&self) -> &[String] {
        &self.0.groups
    }

    pub fn expires_at(&self) -> Option<Timestamp> {
        self.0.expires_at
    }

    pub(crate) fn token(&self) -> Option<Digest> {
        self.0.token
    }

    pub(super) fn own_grant(&self) -> Option<&Grant> {
        self.0.grant.as_ref()
    }
}

impl Identity {
    /// A user as an event names it, to tell from an approver. It holds no rights.
    pub fn of_event(name: String, mut minted_by: Vec<String>) -> Self {
        if minted_by.is_empty() && name.starts_with("token:") && name != FIRST_ADMIN {
            minted_by.push(FIRST_ADMIN.into());
        }
        Self {
            name,
            minted_by,
            ..Self::default()
        }
    }

    /// Its minters, and then itself.
    pub fn lineage(&self) -> Vec<String> {
        self.minted_by.iter().chain([&self.name]).cloned().collect()
    }
}

/// The user that a token stands for, in events and bindings.
pub(crate) fn token_user(key: &ObjectKey) -> String {
    match key.namespace() {
        "" => format!("token:{}", key.name()),
        namespace => format!("token:{namespace}/{}", key.name()),
    }
}
