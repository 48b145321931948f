//! Environment variables.

use std::borrow::Cow;
use std::collections::BTreeMap;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub type Env = BTreeMap<String, EnvValue>;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged, try_from = "Value")]
pub enum EnvValue {
    Text(String),
    #[serde(rename_all = "camelCase")]
    Secret {
        secret_ref: SecretRef,
    },
    /// Always true.
    Generated {
        generate: bool,
    },
    #[serde(rename_all = "camelCase")]
    Service {
        service_ref: ServiceRef,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SecretRef {
    pub name: String,
    pub key: String,
    /// The value is a URL, of which the host takes this part.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub part: Option<UrlPart>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum UrlPart {
    Host,
    Port,
    Hostport,
    User,
    Password,
    Database,
}

/// Has exactly one of `property` and `env_var`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct ServiceRef {
    pub name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub property: Option<ServiceProperty>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub env_var: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ServiceProperty {
    Host,
    Port,
    Hostport,
    Url,
}

impl TryFrom<Value> for EnvValue {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        match value {
            Value::String(text) if text.contains('\0') => {
                Err("a value cannot hold a NUL character")
            }
            Value::String(text) => Ok(Self::Text(text)),
            // 1.10 has already become 1.1 by now.
            Value::Number(number) if number.is_f64() => {
                Err("this number may not keep its digits as text; quote it")
            }
            Value::Number(_) | Value::Bool(_) => Ok(Self::Text(value.to_string())),
            Value::Null => Err("the value is missing; write \"\" for an empty one"),
            Value::Object(fields) if fields.len() == 1 => reference(&fields),
            _ => Err(FORMS),
        }
    }
}

pub fn variable_name_fault(name: &str) -> Option<&'static str> {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"_.-:".contains(&byte);
    let starts_well = name.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_');
    (!starts_well || name.len() > 255 || !name.bytes().all(is_plain)).then_some(
        "a name has 1 to 255 letters, digits, underscores, dots, dashes and colons, and starts with a letter or an underscore",
    )
}

/// What a user runs to give a Secret one value.
pub fn fill_command(namespace: &str, secret: &str, key: &str) -> String {
    format!("`setpoint secret {secret} {key}=VALUE -n {namespace}`")
}

const FORMS: &str = "a value is text, or one of {secretRef}, {serviceRef} and {generate: true}";

fn reference(fields: &Map<String, Value>) -> Result<EnvValue, &'static str> {
    match fields.iter().next().map(|(form, inner)| (form.as_str(), inner)) {
        Some(("secretRef", inner)) => SecretRef::deserialize(inner)
            .ok()
            .filter(|secret| !secret.name.is_empty() && !secret.key.is_empty())
            .map(|secret_ref| EnvValue::Secret { secret_ref })
            .ok_or("a secretRef has a name, a key, and optionally a part: host, port, hostport, user, password or database"),
        Some(("serviceRef", inner)) => ServiceRef::deserialize(inner)
            .ok()
            .filter(|it| !it.name.is_empty() && it.property.is_some() != it.env_var.is_some())
            .map(|service_ref| EnvValue::Service { service_ref })
            .ok_or("a serviceRef has a name, and either envVar or a property: host, port, hostport or url"),
        Some(("generate", Value::Bool(true))) => Ok(EnvValue::Generated { generate: true }),
        _ => Err(FORMS),
    }
}

/// A structural schema cannot say "text or an object", so the package's policy checks the values.
impl JsonSchema for EnvValue {
    fn schema_name() -> Cow<'static, str> {
        "EnvValue".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"description": "Text, an integer, a boolean, {secretRef: {name, key, part?}}, {serviceRef: {name, property or envVar}} or {generate: true}."})
    }
}
