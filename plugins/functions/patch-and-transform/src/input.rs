//! The step's `input`, as `pt.fn.crossplane.io/v1beta1` has it.

use serde_json::Map;
use setpoint_sdk::prelude::*;

use crate::connection::Detail;
use crate::patch::Patch;
use crate::readiness::Check;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Input {
    api_version: Option<String>,
    kind: Option<String>,
    metadata: Option<Map<String, Value>>,
    pub resources: Vec<Resource>,
    pub patch_sets: Vec<PatchSet>,
    pub environment: Environment,
    /// Gives a warning: only the composite's own `spec.writeConnectionSecretToRef` names the Secret.
    pub write_connection_secret_to_ref: Option<Map<String, Value>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Resource {
    /// Identifies the child from pass to pass.
    pub name: String,
    /// The object to patch. Without it, the child of this name from an earlier step.
    pub base: Option<Map<String, Value>>,
    #[serde(default)]
    pub patches: Vec<Patch>,
    #[serde(default)]
    pub connection_details: Vec<Detail>,
    /// All must pass. Without any, the child's `Ready` condition counts.
    #[serde(default)]
    pub readiness_checks: Vec<Check>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PatchSet {
    pub name: String,
    pub patches: Vec<Patch>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Environment {
    /// Between the composite and the environment, before any resource is patched.
    pub patches: Vec<Patch>,
}

/// A field that its neighbour `type` calls for.
pub fn given<'a, T>(field: &'a Option<T>, name: &str) -> Result<&'a T, String> {
    field
        .as_ref()
        .ok_or_else(|| format!("this type needs {name}"))
}
