//! A stored object of any kind.

use std::collections::BTreeMap;
use std::fmt;

use serde::de::{DeserializeOwned, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

use crate::failure::read_field;
use crate::{Condition, Failure, Json};

/// A stored object. `spec` and `status` are parsed when first read, untyped or typed.
///
/// ```
/// use setpoint_sdk::prelude::*;
///
/// #[derive(Debug, Deserialize)]
/// struct Spec {
///     ports: Vec<u16>,
/// }
///
/// let mut object: Object = Deserialize::deserialize(json!({
///     "kind": "Site",
///     "metadata": {"name": "shop"},
///     "spec": {"ports": [80, 443]},
/// }))?;
/// assert_eq!(object.spec["ports"][0], 80);
/// assert_eq!(object.spec_as::<Spec>()?.ports, [80, 443]);
///
/// object.spec = json!({"ports": [80, "x"]}).into();
/// assert_eq!(
///     object.spec_as::<Spec>().unwrap_err().message,
///     r#"cannot read Site "shop": spec.ports[1]: invalid type: string "x", expected u16"#,
/// );
/// # Ok::<(), Failure>(())
/// ```
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Object {
    pub api_version: String,
    pub kind: String,
    pub metadata: Metadata,
    pub spec: Json,
    pub status: Json,
    /// Any other top-level fields of the kind, such as `data`.
    #[serde(flatten)]
    pub other: BTreeMap<String, Json>,
}

/// An object's `metadata`. What is absent is empty.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Metadata {
    pub name: String,
    /// Empty for a global kind.
    pub namespace: String,
    pub uid: String,
    pub resource_version: String,
    pub generation: u64,
    pub creation_timestamp: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deletion_timestamp: Option<String>,
    pub labels: BTreeMap<String, String>,
    pub annotations: BTreeMap<String, String>,
    pub finalizers: Vec<String>,
    pub owner_references: Vec<OwnerReference>,
    /// What it takes of its namespace's limits: a number for each name.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub claims: BTreeMap<String, serde_json::Value>,
}

/// The object that this one was composed for, and is deleted with.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct OwnerReference {
    pub api_version: String,
    pub kind: String,
    pub name: String,
    pub uid: String,
}

impl Object {
    /// The spec as a type of your own. A failure names the object and the field.
    pub fn spec_as<T: DeserializeOwned>(&self) -> Result<T, Failure> {
        self.field_as("spec", &self.spec)
    }

    /// The status as a type of your own. It is `{}` until it is first written, so give each field a default.
    pub fn status_as<T: DeserializeOwned>(&self) -> Result<T, Failure> {
        self.field_as("status", &self.status)
    }

    fn field_as<T: DeserializeOwned>(&self, field: &str, json: &Json) -> Result<T, Failure> {
        let (kind, name) = (&self.kind, &self.metadata.name);
        read_field(format_args!("{kind} {name:?}"), field, json.text())
    }

    /// The condition of this type, unless the status speaks of an earlier generation.
    pub fn condition(&self, r#type: &str) -> Option<Condition> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Status {
            observed_generation: u64,
            conditions: Vec<Condition>,
        }
        let status: Status = self.status.parse().ok()?;
        let current = status.observed_generation == self.metadata.generation;
        status
            .conditions
            .into_iter()
            .find(|condition| current && condition.r#type == r#type)
    }
}

/// Written out because `#[serde(flatten)]` would parse the fields that must stay text.
impl<'de> Deserialize<'de> for Object {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Fields)
    }
}

#[derive(Deserialize)]
#[serde(field_identifier, rename_all = "camelCase")]
enum Field {
    ApiVersion,
    Kind,
    Metadata,
    Spec,
    Status,
    Other(String),
}

struct Fields;

impl<'de> Visitor<'de> for Fields {
    type Value = Object;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<M: MapAccess<'de>>(self, mut map: M) -> Result<Object, M::Error> {
        let mut object = Object::default();
        while let Some(field) = map.next_key()? {
            match field {
                Field::ApiVersion => object.api_version = map.next_value()?,
                Field::Kind => object.kind = map.next_value()?,
                Field::Metadata => object.metadata = map.next_value()?,
                Field::Spec => object.spec = map.next_value()?,
                Field::Status => object.status = map.next_value()?,
                Field::Other(name) => drop(object.other.insert(name, map.next_value()?)),
            }
        }
        Ok(object)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn every_part_of_an_object_can_be_read() {
        let object: Object =
            from_value(json!({"kind": "Map", "spec": {"n": 2}, "data": {"a": "b"}})).unwrap();
        assert_eq!(object.spec["n"], 2);
        assert_eq!(object.other["data"]["a"], "b");
        assert!(object.status["absent"].is_null());
    }

    #[test]
    fn a_condition_of_an_earlier_generation_is_not_reported() {
        let at = |generation: u64| -> Object {
            let status = json!({"observedGeneration": 1, "conditions": [{"type": "Ready", "status": "True"}]});
            from_value(json!({"metadata": {"generation": generation}, "status": status})).unwrap()
        };
        assert!(at(1).condition("Ready").is_some());
        assert!(at(2).condition("Ready").is_none());
    }
}
