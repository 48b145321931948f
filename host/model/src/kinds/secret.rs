//! Secrets: values that can be written and used, but not read back.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

/// Stands for a value in every read. Sent back, it keeps the stored value.
pub const MASK: &str = "********";

/// Named values, encrypted at rest. Reads show the names, with the values masked.
#[derive(Default, Deserialize, JsonSchema)]
pub struct SecretSpec {
    #[serde(default)]
    pub data: BTreeMap<String, String>,
    /// Keys that get 256 random bits in base64, unless they have a value. Reads show them under data.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 500))]
    pub generate: Vec<String>,
}

/// One value of a Secret in the same namespace.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
pub struct SecretReference {
    pub name: String,
    pub key: String,
}
