//! Policies: checks that every matching write passes before it is stored.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::{ApprovalRule, Reference, any_object};
use crate::Digest;

/// Has a policy plugin judge writes.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PolicySpec {
    pub plugin_ref: Reference,
    /// Which writes are judged. Without it, every create and update is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub r#match: Option<Match>,
    #[serde(default)]
    pub mode: Mode,
    /// Who decides the writes that the plugin holds, and how long they have.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub approval: Option<ApprovalRule>,
    /// Given to the plugin, and checked against its schema.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(schema_with = "any_object")]
    pub settings: Option<Box<RawValue>>,
}

/// A Policy that a namespace's admin sets on that namespace. It sees and judges no other.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct GuardSpec {
    /// An installed policy plugin. Give this or `digest`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub plugin_ref: Option<Reference>,
    /// A policy component that was uploaded to this namespace.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub digest: Option<Digest>,
    /// Which writes are judged. Without it, every create and update in the namespace is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub r#match: Option<Match>,
    #[serde(default)]
    pub mode: Mode,
    /// Who decides the writes that the plugin holds, and how long they have. A Guard holds none
    /// without it, and with it a change of the Guard itself needs approval.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub approval: Option<ApprovalRule>,
    /// Given to the plugin, and checked against its schema.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(schema_with = "any_object")]
    pub settings: Option<Box<RawValue>>,
}

/// A list that is empty, or has `*`, narrows nothing.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Match {
    /// Each a kind (`Service`), a kind with its group (`Widget.example.com`) or a resource.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub kinds: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub namespaces: Vec<String>,
    /// Such as `tier=web,team in (a,b)`. An update is judged if its old labels match, or its new ones.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    #[schemars(length(max = 4096))]
    pub label_selector: String,
    /// Creates and updates unless given.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub operations: Vec<Operation>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Operation {
    Create,
    Update,
    Delete,
}

/// `enforce` refuses a write that the plugin denies. `audit` stores it as it is, with a warning and an event.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Mode {
    #[default]
    Enforce,
    Audit,
}
