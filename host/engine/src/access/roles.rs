//! What each role permits, wherever it is held.

use setpoint_model::kinds::{APPROVALS, GUARDS, RUNS, RoleSpec, SECRETS, Verb, is_about_access};

use crate::Kind;

#[derive(Clone, Copy)]
pub(crate) enum Role<'a> {
    Viewer,
    Developer,
    Admin,
    Custom(&'a RoleSpec),
}

/// What roles need to know of a kind.
#[derive(Clone, Copy)]
pub(crate) struct Target<'a> {
    pub resource: &'a str,
    pub namespaced: bool,
    pub internal: bool,
    pub hidden: bool,
}

impl<'a> From<&'a Kind> for Target<'a> {
    fn from(kind: &'a Kind) -> Self {
        Self {
            resource: &kind.resource,
            namespaced: kind.is_namespaced(),
            internal: kind.definition.internal,
            hidden: kind.definition.hidden,
        }
    }
}

impl Role<'_> {
    pub fn built_in(name: &str) -> Option<Self> {
        match name {
            "viewer" => Some(Self::Viewer),
            "developer" => Some(Self::Developer),
            "admin" => Some(Self::Admin),
            _ => None,
        }
    }

    /// Writing a global or an internal kind, or reading a hidden one, takes an administrator of the
    /// whole installation, which no role by itself makes anyone.
    pub fn permits(self, verb: Verb, target: Target<'_>) -> bool {
        if target.hidden || (!verb.reads() && (target.internal || !target.namespaced)) {
            return false;
        }
        let is_about_access = is_about_access(target.resource);
        match self {
            Self::Viewer => verb.reads() && !is_about_access,
            Self::Developer if target.resource == SECRETS => verb != Verb::Reveal,
            Self::Developer if target.resource == GUARDS => verb.reads(),
            Self::Developer if matches!(target.resource, RUNS | APPROVALS) => verb != Verb::Delete,
            Self::Developer => !is_about_access,
            Self::Admin => true,
            Self::Custom(role) => role.rules.iter().any(|rule| {
                rule.verbs
                    .iter()
                    .any(|listed| *listed == verb || *listed == Verb::Any)
                    && rule
                        .resources
                        .iter()
                        .any(|listed| listed == target.resource || listed == "*")
            }),
        }
    }
}
