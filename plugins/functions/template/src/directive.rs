//! The documents that speak to the pipeline. Their kinds are function-go-templating's, and `Results`.

use std::collections::BTreeMap;

use function_fields::overlay;
use serde::de::DeserializeOwned;
use serde_json::Map;
use setpoint_sdk::prelude::*;

use crate::filters::decode;

pub const API_VERSIONS: [&str; 2] = [
    "template.setpoint/v1",
    "meta.gotemplating.fn.crossplane.io/v1alpha1",
];

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Wanted {
    api_version: String,
    kind: String,
    match_name: Option<String>,
    match_labels: Option<BTreeMap<String, String>>,
    namespace: Option<String>,
    #[serde(default)]
    needed: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Reference {
    generated: bool,
    child: Option<String>,
    secret: Option<String>,
    key: Option<String>,
}

pub fn follow(document: Value, composed: &mut Composed) -> Result<(), String> {
    let kind = document["kind"].as_str().unwrap_or_default().to_owned();
    let Value::Object(fields) = document else {
        return Ok(());
    };
    let unknown =
        |field: &str, known: &str| Err(format!("unknown field {field}: expected {known}"));
    for (field, value) in fields {
        match (kind.as_str(), field.as_str()) {
            (_, "apiVersion" | "kind" | "metadata") => {}
            ("Context", "data") => overlay(&mut composed.context, read(&field, value)?),
            ("Context", _) => return unknown(&field, "data"),
            ("ClaimConditions", "conditions") => {
                for one in read::<Vec<Map<String, Value>>>(&field, value)? {
                    composed.conditions.push(condition(one)?);
                }
            }
            ("ClaimConditions", _) => return unknown(&field, "conditions"),
            ("ExtraResources", "requirements") => {
                for (key, wanted) in read::<Map<_, _>>(&field, value)? {
                    if composed
                        .requirements
                        .iter()
                        .any(|earlier| earlier.key == key)
                    {
                        return Err(format!("the key {key:?} is required twice"));
                    }
                    composed.requirements.push(requirement(key, wanted)?);
                }
            }
            ("ExtraResources", _) => return unknown(&field, "requirements"),
            ("CompositeConnectionDetails", "data" | "stringData") => {
                for (name, value) in read::<Map<_, _>>(&field, value)? {
                    let value = connection_value(value, field == "data");
                    let value = value.map_err(|cause| format!("{field}.{name}: {cause}"))?;
                    let connection = &mut composed.desired.connection;
                    connection.retain(|earlier| earlier.name != name);
                    connection.push(ConnectionDetail { name, value });
                }
            }
            ("CompositeConnectionDetails", _) => return unknown(&field, "stringData or data"),
            ("Results", "normal" | "warning") => {
                let severity = if field == "normal" {
                    Severity::Normal
                } else {
                    Severity::Warning
                };
                let messages = read::<Vec<String>>(&field, value)?.into_iter();
                composed
                    .results
                    .extend(messages.map(|message| Remark { severity, message }));
            }
            ("Results", _) => return unknown(&field, "normal or warning"),
            _ => {
                return Err("the kind must be CompositeConnectionDetails, ClaimConditions, Context, ExtraResources or Results".into());
            }
        }
    }
    Ok(())
}

/// A loop with no turns leaves a null where its list or map would be.
fn read<T: DeserializeOwned + Default>(field: &str, value: Value) -> Result<T, String> {
    let read: Option<T> =
        serde_json::from_value(value).map_err(|error| format!("{field}: {error}"))?;
    Ok(read.unwrap_or_default())
}

fn condition(mut fields: Map<String, Value>) -> Result<Condition, String> {
    if let Some(status) = fields.get_mut("status")
        && let Some(holds) = status.as_bool()
    {
        *status = json!(Truth::from(holds));
    }
    // `target` chooses between a claim and its composite, which are one object here.
    let known = ["type", "status", "reason", "message", "target"];
    match fields.keys().find(|field| !known.contains(&field.as_str())) {
        Some(field) => Err(format!("conditions: unknown field {field}")),
        None => {
            serde_json::from_value(fields.into()).map_err(|error| format!("conditions: {error}"))
        }
    }
}

fn requirement(key: String, wanted: Value) -> Result<Requirement, String> {
    let wanted: Wanted =
        serde_json::from_value(wanted).map_err(|error| format!("requirements.{key}: {error}"))?;
    let matcher = match (wanted.match_name, wanted.match_labels) {
        (Some(name), None) => Matcher::Name(name),
        (None, Some(labels)) => Matcher::Labels(labels.into_iter().collect()),
        _ => {
            return Err(format!(
                "requirements.{key}: give one of matchName and matchLabels"
            ));
        }
    };
    Ok(Requirement {
        key,
        api_version: wanted.api_version,
        kind: wanted.kind,
        matcher,
        namespace: wanted.namespace,
        needed: wanted.needed,
    })
}

fn connection_value(value: Value, is_base64: bool) -> Result<ConnectionValue, String> {
    let reference: Reference = match value {
        Value::String(text) if is_base64 => return Ok(ConnectionValue::Text(decode(&text)?)),
        _ if is_base64 => return Err("it must be base64 text".into()),
        Value::String(text) => return Ok(ConnectionValue::Text(text)),
        Value::Number(_) | Value::Bool(_) => return Ok(ConnectionValue::Text(value.to_string())),
        other => read("its source", other)?,
    };
    match (
        reference.generated,
        reference.child,
        reference.secret,
        reference.key,
    ) {
        (true, None, None, None) => Ok(ConnectionValue::Generated),
        (false, Some(name), None, Some(key)) => Ok(ConnectionValue::Child(SecretRef { name, key })),
        (false, None, Some(name), Some(key)) => {
            Ok(ConnectionValue::Secret(SecretRef { name, key }))
        }
        _ => Err("give text, {generated: true}, {child, key} or {secret, key}".into()),
    }
}
