//! An HttpResource's description. Its Definition says what each field means.

use std::collections::BTreeMap;

use setpoint_sdk::prelude::*;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Spec {
    pub url: String,
    pub headers: BTreeMap<String, Header>,
    pub body: serde_json::Map<String, Value>,
    pub secret_fields: BTreeMap<String, Secret>,
    pub create: Call,
    pub update: Call,
    pub delete: Call,
    pub find: Option<Find>,
    pub resource_path: String,
    pub id_path: String,
    pub compare: Option<Vec<String>>,
    pub ignore: Vec<String>,
    pub replace_on: Vec<String>,
    pub ready_when: BTreeMap<String, Value>,
    pub outputs: BTreeMap<String, String>,
    pub connection: BTreeMap<String, String>,
    pub poll_seconds: Option<u64>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Header {
    pub value: Option<String>,
    pub secret_ref: Option<Secret>,
}

#[derive(Deserialize)]
pub struct Secret {
    name: String,
    key: String,
}

impl From<&Secret> for SecretRef {
    fn from(secret: &Secret) -> Self {
        Self::new(&secret.name, &secret.key)
    }
}

#[derive(Default, Deserialize)]
pub struct Call {
    pub method: Option<String>,
    pub url: Option<String>,
    pub body: Option<Value>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Find {
    pub url: String,
    #[serde(default)]
    pub items_path: String,
    pub r#match: Vec<String>,
}

pub fn invalid(message: String) -> Failure {
    Failure::new("InvalidDescription", message)
}

/// What is at a path, or null.
pub fn at<'a>(document: &'a Value, path: &str) -> &'a Value {
    document.pointer(path).unwrap_or(&Value::Null)
}

pub fn child(path: &str, name: &str) -> String {
    format!("{path}/{}", name.replace('~', "~0").replace('/', "~1"))
}
