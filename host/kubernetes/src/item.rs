//! One remote object, as it is kept and as it may be shown.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde_json::Value;
use setpoint_model::Digest;
use setpoint_model::kinds::MASK;

use crate::Error;

/// The annotation that holds the uid of the Setpoint object that a remote one belongs to.
pub(crate) const OWNER: &str = "setpoint/owner";
/// It repeats the whole object, a Secret's values included.
const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

pub struct Item {
    /// With a Secret's values masked.
    pub json: String,
    pub(crate) namespace: String,
    pub(crate) name: String,
    pub(crate) uid: String,
    /// Zero where a server's versions are not numbers.
    pub(crate) version: u64,
    pub(crate) labels: BTreeMap<String, String>,
    pub(crate) is_terminating: bool,
    /// Of all that an apply could change.
    pub(crate) authored: Digest,
    owner: Option<String>,
    /// A Secret's, in base64.
    values: BTreeMap<String, String>,
}

pub(crate) fn is_secret(object: &Value) -> bool {
    object["apiVersion"] == "v1" && object["kind"] == "Secret"
}

/// The field of an object, taken out of it. Anything else has no fields.
fn take(parent: Option<&mut Value>, field: &str) -> Option<Value> {
    parent?.as_object_mut()?.remove(field)
}

impl Item {
    pub(crate) fn new(object: Value) -> Result<Self, Error> {
        Self::in_place_of(object, None)
    }

    /// A Secret's values that differ from those of `present` get a mask that says so.
    pub(crate) fn in_place_of(mut object: Value, present: Option<&Self>) -> Result<Self, Error> {
        if !object["metadata"]["name"].is_string() {
            return Err(Error::unreadable("an object has no name"));
        }
        take(object.get_mut("metadata"), "managedFields");
        take(object.pointer_mut("/metadata/annotations"), LAST_APPLIED);
        if object["apiVersion"] == "v1" && object["kind"] == "Node" {
            // Most of a Node's size.
            take(object.get_mut("status"), "images");
        }
        let status = take(Some(&mut object), "status");
        let version = take(object.get_mut("metadata"), "resourceVersion").unwrap_or_default();
        let authored = Digest::of(object.to_string().as_bytes());
        if let Some(status) = status {
            object["status"] = status;
        }
        let mut values = BTreeMap::new();
        if is_secret(&object)
            && let Some(Value::Object(data)) = object.get_mut("data")
        {
            for (key, value) in data {
                let text = value.as_str().unwrap_or_default().to_owned();
                *value = match present {
                    Some(present) if present.values.get(key) != Some(&text) => {
                        format!("{MASK} (new)").into()
                    }
                    _ => MASK.into(),
                };
                values.insert(key.clone(), text);
            }
        }
        let metadata = &object["metadata"];
        let text = |field: &str| metadata[field].as_str().unwrap_or_default().to_owned();
        Ok(Self {
            json: object.to_string(),
            namespace: text("namespace"),
            name: text("name"),
            uid: text("uid"),
            version: number(version.as_str().unwrap_or_default()),
            labels: BTreeMap::deserialize(&metadata["labels"]).unwrap_or_default(),
            is_terminating: metadata["deletionTimestamp"].is_string(),
            authored,
            owner: metadata["annotations"][OWNER].as_str().map(Into::into),
            values,
        })
    }

    pub fn belongs_to(&self, owner: &str) -> bool {
        self.owner.as_deref() == Some(owner)
    }

    /// One value of a Secret, in clear.
    pub fn secret_value(&self, key: &str) -> Result<Option<String>, Error> {
        let decode = |encoded: &String| {
            let bytes = BASE64_STANDARD.decode(encoded).ok();
            let text = bytes.and_then(|bytes| String::from_utf8(bytes).ok());
            text.ok_or_else(|| {
                let name = &self.name;
                Error::Invalid(format!(
                    "the key {key:?} of the Secret {name:?} is not text"
                ))
            })
        };
        self.values.get(key).map(decode).transpose()
    }

    pub(crate) fn key(&self) -> (String, String) {
        (self.namespace.clone(), self.name.clone())
    }
}

pub(crate) fn number(version: &str) -> u64 {
    version.parse().unwrap_or_default()
}
