//! Roles, their bindings to users, and tokens.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{GLOBAL_ROLE_BINDINGS, GLOBAL_TOKENS, ROLE_BINDINGS, ROLES, Reference, TOKENS};
use crate::Digest;

/// Among the built-in roles, only `admin` sees these resources.
pub fn is_about_access(resource: &str) -> bool {
    matches!(
        resource,
        ROLES | ROLE_BINDINGS | GLOBAL_ROLE_BINDINGS | TOKENS | GLOBAL_TOKENS
    )
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Verb {
    Get,
    List,
    Watch,
    Create,
    Update,
    Delete,
    // Reading a Secret's values in clear. A doc comment would turn the schema's enum into a oneOf.
    Reveal,
    #[serde(rename = "*")]
    Any,
}

impl Verb {
    pub const ALL: [Self; 6] = [
        Self::Get,
        Self::List,
        Self::Watch,
        Self::Create,
        Self::Update,
        Self::Delete,
    ];

    pub fn reads(self) -> bool {
        matches!(self, Self::Get | Self::List | Self::Watch)
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Get => "get",
            Self::List => "list",
            Self::Watch => "watch",
            Self::Create => "create",
            Self::Update => "update",
            Self::Delete => "delete",
            Self::Reveal => "reveal",
            Self::Any => "*",
        }
    }
}

/// What may be done in one namespace. `viewer`, `developer` and `admin` are built in.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct RoleSpec {
    #[schemars(length(max = 64))]
    pub rules: Vec<Rule>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct Rule {
    /// As in URLs, such as `services` or `widgets.example.com`; or `*`.
    #[schemars(length(min = 1, max = 64))]
    pub resources: Vec<String>,
    /// `update` covers PUT, PATCH, scaling and rollback.
    #[schemars(length(min = 1, max = 7))]
    pub verbs: Vec<Verb>,
}

/// Gives users and groups a role. A global binding gives a built-in role in every namespace.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct BindingSpec {
    pub role_ref: Reference,
    #[schemars(length(max = 1024))]
    pub subjects: Vec<Subject>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize, JsonSchema)]
pub struct Subject {
    pub kind: SubjectKind,
    /// As discovery shows it to that user: `token:NAMESPACE/NAME`, or `oidc:` and a claim.
    pub name: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize, JsonSchema)]
pub enum SubjectKind {
    User,
    Group,
}

/// A bearer token with a role. The token itself is in the answer to the write that makes it, and
/// nowhere else. Deleting the object revokes it.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TokenSpec {
    pub role: String,
    /// Never later than that of the token that made this one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>", extend("format" = "date-time"))]
    pub expires_at: Option<Timestamp>,
    /// Set by the server.
    pub hash: Option<Digest>,
    /// Set by the server.
    pub created_by: Option<String>,
    /// Set by the server: the users that minted it, from the first to its own creator.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub minted_by: Vec<String>,
}
