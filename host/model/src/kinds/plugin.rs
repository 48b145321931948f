//! Plugins: components by digest.

use std::num::NonZeroU32;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Digest, Grant};

/// A Wasm component, and what it may use.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PluginSpec {
    /// The component's SHA-256, as its upload was answered.
    pub digest: Digest,
    /// What a driver or an action may use: `machine`, `resources`, `http=HOST:PORT` or `files=FOLDER`. They must cover all that it imports.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub grants: Vec<String>,
    /// The most calls that it makes to its capabilities in a second, for all its objects together.
    pub calls_per_second: Option<NonZeroU32>,
}

impl PluginSpec {
    pub fn grants(&self, capability: &str) -> bool {
        let mut grants = self.grants.iter();
        grants.any(|grant| Grant::capability(grant) == capability)
    }
}
