//! What a child gives to its composite's connection Secret.

use function_fields::Path;
use setpoint_sdk::prelude::*;

use crate::input::given;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Detail {
    /// The key in the composite's Secret.
    name: String,
    r#type: DetailType,
    from_connection_secret_key: Option<String>,
    from_field_path: Option<String>,
    value: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[expect(clippy::enum_variant_names, reason = "they are Crossplane's names")]
enum DetailType {
    FromConnectionSecretKey,
    FromFieldPath,
    FromValue,
}

/// A child gives nothing until it exists. A later detail replaces an earlier one of the same name.
pub fn add(
    details: &[Detail],
    name: &str,
    child: Option<&Object>,
    connection: &mut Vec<ConnectionDetail>,
) -> Result<(), String> {
    let Some(child) = child else { return Ok(()) };
    for (index, detail) in details.iter().enumerate() {
        let value = detail.value(name, child);
        if let Some(value) =
            value.map_err(|cause| format!("connectionDetails[{index}]: {cause}"))?
        {
            let name = detail.name.clone();
            connection.retain(|earlier| earlier.name != name);
            connection.push(ConnectionDetail { name, value });
        }
    }
    Ok(())
}

impl Detail {
    fn value(&self, name: &str, child: &Object) -> Result<Option<ConnectionValue>, String> {
        Ok(match self.r#type {
            DetailType::FromValue => {
                Some(ConnectionValue::Text(given(&self.value, "value")?.clone()))
            }
            DetailType::FromConnectionSecretKey => Some(ConnectionValue::Child(SecretRef {
                name: name.into(),
                key: given(&self.from_connection_secret_key, "fromConnectionSecretKey")?.clone(),
            })),
            DetailType::FromFieldPath => {
                let path = Path::parse(given(&self.from_field_path, "fromFieldPath")?)?;
                path.read(child).ok().flatten().map(|value| match value {
                    Value::String(text) => ConnectionValue::Text(text),
                    other => ConnectionValue::Text(other.to_string()),
                })
            }
        })
    }
}
