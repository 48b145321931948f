//! The step's `input`, as `environmentconfigs.fn.crossplane.io/v1beta1` has it.

use serde_json::Map;
use setpoint_sdk::prelude::*;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Input {
    api_version: Option<String>,
    kind: Option<String>,
    metadata: Option<Map<String, Value>>,
    pub spec: Spec,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Spec {
    /// What the environment holds where nothing else gives a value.
    pub default_data: Map<String, Value>,
    /// Merged in this order: a later one wins.
    pub environment_configs: Vec<Source>,
    pub policy: Policy,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Policy {
    /// Whether an EnvironmentConfig may be missing.
    pub resolution: Need,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
pub enum Need {
    #[default]
    Required,
    Optional,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Source {
    pub r#type: SourceType,
    pub r#ref: Option<Reference>,
    pub selector: Option<Selector>,
    /// Where in the environment its data goes. By default, the top.
    pub to_field_path: Option<String>,
}

#[derive(Default, PartialEq, Deserialize, JsonSchema)]
pub enum SourceType {
    #[default]
    Reference,
    Selector,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Reference {
    pub name: String,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Selector {
    pub mode: Mode,
    pub min_match: Option<usize>,
    /// Keeps this many, after sorting.
    pub max_match: Option<usize>,
    /// By default, `metadata.name`.
    pub sort_by_field_path: Option<String>,
    pub match_labels: Vec<Label>,
}

#[derive(Default, PartialEq, Deserialize, JsonSchema)]
pub enum Mode {
    #[default]
    Single,
    Multiple,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Label {
    #[serde(default)]
    pub r#type: LabelType,
    pub key: String,
    pub value: Option<String>,
    pub value_from_field_path: Option<String>,
    /// Whether the composite may lack the field, which leaves this label out.
    #[serde(default)]
    pub from_field_path_policy: Need,
}

#[derive(Default, Deserialize, JsonSchema)]
pub enum LabelType {
    #[default]
    FromCompositeFieldPath,
    Value,
}
