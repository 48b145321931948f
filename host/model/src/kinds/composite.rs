//! What every composite's spec may say, beside what its Definition declares. The names are Crossplane's.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use setpoint_structural::structural_schema;

use super::{DefinitionSpec, Reference};
use crate::Labels;

const CONNECTION_FIELD: &str = "writeConnectionSecretToRef";

/// Which Composition a composite wants, and which revision of it.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Choice {
    /// The Composition to use.
    pub composition_ref: Option<Reference>,
    /// Chooses a Composition by its labels.
    pub composition_selector: Option<LabelMatch>,
    /// Pins one CompositionRevision.
    pub composition_revision_ref: Option<Reference>,
    /// Follows only the revisions with these labels.
    pub composition_revision_selector: Option<LabelMatch>,
    /// `Manual` stays on the revision in use. `Automatic` follows new ones.
    pub composition_update_policy: Option<UpdatePolicy>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct LabelMatch {
    pub match_labels: Labels,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
pub enum UpdatePolicy {
    Automatic,
    Manual,
}

/// The Secret that gets this object's connection details.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct ConnectionTarget {
    pub name: String,
    /// For a global object. A namespaced one writes to its own.
    pub namespace: Option<String>,
}

impl Choice {
    /// Crossplane 2 has these fields under `spec.crossplane`, and Crossplane 1 in `spec` itself.
    pub fn of(spec: &Value) -> Self {
        let [new, old] =
            [&spec["crossplane"], spec].map(|fields| Self::deserialize(fields).unwrap_or_default());
        Self {
            composition_ref: new.composition_ref.or(old.composition_ref),
            composition_selector: new.composition_selector.or(old.composition_selector),
            composition_revision_ref: new
                .composition_revision_ref
                .or(old.composition_revision_ref),
            composition_revision_selector: new
                .composition_revision_selector
                .or(old.composition_revision_selector),
            composition_update_policy: new
                .composition_update_policy
                .or(old.composition_update_policy),
        }
    }
}

impl LabelMatch {
    pub fn matches(&self, labels: &Labels) -> bool {
        self.match_labels
            .iter()
            .all(|(key, value)| labels.get(key) == Some(value))
    }
}

impl ConnectionTarget {
    pub fn of(spec: &Value) -> Option<Self> {
        Self::deserialize(&spec[CONNECTION_FIELD]).ok()
    }
}

impl DefinitionSpec {
    /// The schema with the fields that the loop reads: a composite's, or only the connection Secret.
    pub fn extended_schema(&self, is_composite: bool) -> Value {
        let mut added = Map::new();
        if is_composite {
            let choice = structural_schema::<Choice>();
            added.extend(
                choice["properties"]
                    .as_object()
                    .cloned()
                    .unwrap_or_default(),
            );
            added.insert("crossplane".into(), choice);
        }
        if is_composite || self.driver_ref.is_some() {
            added.insert(
                CONNECTION_FIELD.into(),
                structural_schema::<ConnectionTarget>(),
            );
        }
        let mut schema = self.schema();
        let is_open = |node: &Value| {
            node.get("additionalProperties").is_some()
                || node["x-kubernetes-preserve-unknown-fields"] == true
        };
        if !added.is_empty()
            && schema["properties"].get("spec").is_none()
            && !is_open(&schema)
            && schema.is_object()
        {
            schema["properties"]["spec"] = json!({"type": "object"});
        }
        let spec = schema
            .pointer_mut("/properties/spec")
            .filter(|spec| spec["type"] == "object" && spec.get("additionalProperties").is_none());
        if let Some(spec) = spec.filter(|_| !added.is_empty()) {
            added.extend(spec["properties"].as_object().cloned().unwrap_or_default());
            spec["properties"] = added.into();
        }
        schema
    }
}
