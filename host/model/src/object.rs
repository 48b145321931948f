//! The shape that every stored object has.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{Generation, Revision};

pub type Labels = BTreeMap<String, String>;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Metadata {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resource_version: Option<Revision>,
    pub name: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub generate_name: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub namespace: String,
    pub uid: String,
    pub generation: Generation,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub creation_timestamp: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deletion_timestamp: Option<Timestamp>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub labels: Labels,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub annotations: Labels,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub finalizers: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub owner_references: Vec<OwnerReference>,
    /// Set by the server, by the rules in the kind's Definition.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub claims: crate::Claims,
}

impl Metadata {
    /// Whether the loop made this object for its owner, rather than a user tying the two together.
    pub fn is_controlled(&self) -> bool {
        self.owner_references.iter().any(|owner| owner.controller)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct OwnerReference {
    pub api_version: String,
    pub kind: String,
    pub name: String,
    #[serde(default)]
    pub uid: String,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub controller: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Object {
    pub api_version: String,
    pub kind: String,
    pub metadata: Metadata,
    /// `spec`, and whatever else the kind has at its top level.
    #[serde(flatten)]
    pub content: Map<String, Value>,
    /// Last, so that `observedAt` can be added to the serialized object without parsing it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub status: Option<Value>,
}

impl Object {
    pub fn spec(&self) -> &Value {
        self.content.get("spec").unwrap_or(&Value::Null)
    }

    pub fn to_value(&self) -> Value {
        serde_json::to_value(self).expect("an object has only string keys")
    }

    /// Serializes the object before its revision is known, dropping the one it had.
    pub fn draft(&mut self) -> Draft {
        self.metadata.resource_version = None;
        let mut json = Vec::with_capacity(2048);
        serde_json::to_writer(&mut json, self).expect("an object has only string keys");
        Draft(String::from_utf8(json).expect("JSON is UTF-8"))
    }
}

/// An object serialized once, for its policies and for the store, lacking only its revision.
#[derive(Clone, Debug)]
pub struct Draft(String);

impl Draft {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn finish(&self, revision: Revision) -> Vec<u8> {
        // Quotes are escaped inside the two strings that come before, so the first match is the field.
        const OPENING: &str = "\"metadata\":{";
        let slot = self.0.find(OPENING).expect("a draft has metadata") + OPENING.len();
        let (head, tail) = self.0.split_at(slot);
        let field = format!("\"resourceVersion\":\"{revision}\",");
        [head, &field, tail].concat().into_bytes()
    }
}

/// The present, to the second, as timestamps in metadata and conditions have it.
pub fn whole_seconds(time: Timestamp) -> Timestamp {
    Timestamp::from_second(time.as_second()).unwrap_or(time)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_finished_draft_is_the_object_at_that_revision() {
        let mut object: Object = serde_json::from_value(serde_json::json!({
            "apiVersion": "example.com/v1", "kind": "Widget", "status": {"a": 1}, "zebra": true,
            "metadata": {"name": "w", "resourceVersion": "3"}, "spec": {"metadata": {}},
        }))
        .unwrap();
        let json = object.draft().finish(Revision(7));
        assert!(json.ends_with(br#""status":{"a":1}}"#));
        object.metadata.resource_version = Some(Revision(7));
        assert_eq!(serde_json::from_slice::<Object>(&json).unwrap(), object);
    }
}
