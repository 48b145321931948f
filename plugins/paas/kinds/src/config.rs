//! What an app is given beside its code: env groups, secret files, and all of it resolved.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Env;

/// On a Service, a Secret or an EnvGroup: its changes wait for the next Deploy. The value is `true`,
/// or a generation, to hold only the write that makes that generation.
pub const DEPLOY_LATER: &str = "setpoint/deploy-later";

pub type SecretFiles = BTreeMap<String, SecretFile>;

/// A file in /etc/secrets.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SecretFile {
    /// The value that is the file's content.
    pub secret_ref: SecretKey,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct SecretKey {
    /// A Secret in this namespace.
    #[schemars(length(min = 1, max = 253))]
    pub name: String,
    /// One of its keys.
    #[schemars(length(min = 1))]
    pub key: String,
}

/// What the Services that name this group in envGroups share.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct EnvGroupSpec {
    /// Environment variables, by name.
    #[schemars(extend("maxProperties" = 500))]
    pub env: Env,
    /// Files in /etc/secrets, by name.
    #[schemars(extend("maxProperties" = 100))]
    pub secret_files: SecretFiles,
}

/// What the group holds.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct EnvGroupStatus {
    /// How many variables.
    pub variables: usize,
    /// How many secret files.
    pub files: usize,
}

/// A template with its groups merged in and its references followed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Config {
    /// Only text, and references to Secrets.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub env: Env,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub secret_files: SecretFiles,
    /// Render's variables, which `env` overrides.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub platform: Env,
    /// The version of each object that it was made from, by `Kind/name`.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub versions: BTreeMap<String, String>,
}
