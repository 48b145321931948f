//! Plugins: components by digest.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::Digest;

/// A Wasm component, and what it may use.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
pub struct PluginSpec {
    /// The component's SHA-256, as its upload was answered.
    pub digest: Digest,
    /// The capabilities granted to a driver. They must cover all that it imports.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub grants: Vec<String>,
}
