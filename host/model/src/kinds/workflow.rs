//! Templates and Runs: steps that happen once, in order, with a record.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::any_object;

/// A fixed list of steps, and the input that they take. A Run does them once, from top to bottom.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct TemplateSpec {
    #[schemars(length(max = 2000))]
    pub description: Option<String>,
    /// The structural schema of a Run's input. A `writeOnly` field is kept out of the record.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(schema_with = "any_object")]
    pub input: Option<Value>,
    /// For fields of the input: the live objects that their values must come from.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub choices: BTreeMap<String, Choices>,
    #[schemars(length(min = 1, max = 50))]
    pub steps: Vec<TemplateStep>,
}

/// The objects of a kind that the Run's caller may list, in the Run's namespace unless the kind is global.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Choices {
    /// `setpoint/v1` unless given.
    pub api_version: Option<String>,
    pub kind: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    #[schemars(length(max = 4096))]
    pub label_selector: String,
    /// The field that has the allowed value, or a list of them. `metadata.name` unless given.
    pub path: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TemplateStep {
    /// Later steps read its output as `steps.NAME`.
    #[schemars(regex(pattern = "^[a-z][-_a-zA-Z0-9]*$"), length(max = 63))]
    pub name: String,
    /// An action plugin. Built in: `http`, `apply`, `wait` and `approval`.
    pub action: String,
    /// Given to the action, and checked against its schema. In a text, `${{ CEL }}` reads `input`, `steps` and `run`.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    #[schemars(schema_with = "any_object")]
    pub settings: Map<String, Value>,
    /// Fields of the output, such as `body.key`, that later steps can use and the record does not show.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 64))]
    pub secret_outputs: Vec<String>,
    /// How often a passing failure is tried again, if that is safe. 3 unless given.
    #[schemars(range(max = 20))]
    pub retries: Option<u32>,
}

/// One execution of a Template, with its creator's rights. It cannot be changed, and its status is the record.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct RunSpec {
    /// The name of a Template in the same namespace.
    #[schemars(length(min = 1, max = 253))]
    pub template: String,
    /// Checked against the Template's schema.
    #[serde(default)]
    #[schemars(schema_with = "any_object")]
    pub input: Map<String, Value>,
}
