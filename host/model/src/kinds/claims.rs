//! How a Definition counts its objects against their namespace's limits.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

/// The name of the object that holds a namespace's limits.
pub const LIMITS_NAME: &str = "default";

/// Expressions are CEL over the object's `spec` and `status`, and give a number or a quantity such as `2Gi`.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ClaimRules {
    /// The resource whose object named `default` has a namespace's limits, each in `spec.NAME`.
    /// The defaults of its schema hold where there is no such object.
    pub limited_by: String,
    /// How many times the object takes what is in `each`. 1 unless given.
    pub count: Option<String>,
    /// An expression for each name.
    #[schemars(extend("maxProperties" = 16))]
    pub each: BTreeMap<String, String>,
}
