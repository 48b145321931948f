//! Compositions: the pipeline of functions that turns a composite into its children.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::{Reference, any_object};
use crate::Digest;

/// Says how objects of one kind are composed of others.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CompositionSpec {
    pub composite_type_ref: TypeReference,
    #[schemars(extend("enum" = ["Pipeline"]))]
    pub mode: Option<String>,
    #[schemars(length(min = 1, max = 99))]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["step"]))]
    pub pipeline: Vec<Step>,
    /// Where a global composite's connection Secret goes, unless it says.
    pub write_connection_secrets_to_namespace: Option<String>,
}

/// A Composition as it was at one time, with each function fixed by digest. Only the server writes these.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RevisionSpec {
    pub composition: String,
    /// The highest is the one that composites follow.
    pub revision: u64,
    pub composite_type_ref: TypeReference,
    pub mode: Option<String>,
    pub pipeline: Vec<PinnedStep>,
    pub write_connection_secrets_to_namespace: Option<String>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PinnedStep {
    pub step: String,
    pub function_ref: Reference,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(schema_with = "any_object")]
    pub input: Option<Box<RawValue>>,
    pub digest: Digest,
}

/// The Plugins that a `functionRef` may mean, best first. Crossplane's package manager puts the
/// publisher before a function's name.
pub fn function_names(reference: &str) -> impl Iterator<Item = &str> {
    let bare = ["crossplane-contrib-", "upbound-"]
        .into_iter()
        .filter_map(|publisher| reference.strip_prefix(publisher));
    std::iter::once(reference).chain(bare)
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TypeReference {
    pub api_version: String,
    pub kind: String,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Step {
    /// The step's name, for messages.
    pub step: String,
    /// The Plugin to call.
    pub function_ref: Reference,
    /// Given to the function, and checked against its schema.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(schema_with = "any_object")]
    pub input: Option<Box<RawValue>>,
}
