//! An authenticated user.

use std::sync::Arc;

use jiff::Timestamp;
use setpoint_model::kinds::TokenSpec;
use setpoint_model::{Digest, ObjectKey};
use setpoint_store::Entry;

use super::Grant;
use crate::catalog::spec_of;

#[derive(Clone, Debug)]
pub struct Caller(Arc<Identity>);

#[derive(Debug, Default)]
struct Identity {
    name: String,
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
            name: "system:setpoint".into(),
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

/// The user that a token stands for, in events and bindings.
pub(crate) fn token_user(key: &ObjectKey) -> String {
    match key.namespace() {
        "" => format!("token:{}", key.name()),
        namespace => format!("token:{namespace}/{}", key.name()),
    }
}
