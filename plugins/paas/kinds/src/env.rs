//! Environment variables.

use std::borrow::Cow;
use std::collections::BTreeMap;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub type Env = BTreeMap<String, EnvValue>;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged, try_from = "Value")]
pub enum EnvValue {
    Text(String),
    #[serde(rename_all = "camelCase")]
    Secret {
        secret_ref: SecretRef,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct SecretRef {
    pub name: String,
    pub key: String,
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
            _ => secret_ref(&value)
                .map(|secret_ref| Self::Secret { secret_ref })
                .ok_or("a value is text, or {secretRef: {name, key}} with nothing else"),
        }
    }
}

fn secret_ref(value: &Value) -> Option<SecretRef> {
    let reference = value.get("secretRef")?;
    let part = |name: &str| {
        reference[name]
            .as_str()
            .filter(|text| !text.is_empty())
            .map(String::from)
    };
    let exact = value.as_object()?.len() == 1 && reference.as_object()?.len() == 2;
    exact.then_some(SecretRef {
        name: part("name")?,
        key: part("key")?,
    })
}

/// A structural schema cannot say "text or an object", so the package's policy checks the values.
impl JsonSchema for EnvValue {
    fn schema_name() -> Cow<'static, str> {
        "EnvValue".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"description": "Text, an integer, a boolean, or {secretRef: {name, key}}."})
    }
}
