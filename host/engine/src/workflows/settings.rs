//! Fills in the expressions of a step's settings. What they give stays a value: it is never read as YAML,
//! as JSON or as another expression, and in a URL it is percent-encoded.

use serde_json::{Map, Value};
use setpoint_documents::MAX_BYTES;
use setpoint_model::{FieldError, UNKNOWN};
use setpoint_sandbox::Component;
use setpoint_schema::Schema;

use super::references::{Piece, pieces};

/// An expression's value, or none if that is not known yet.
type Evaluate<'a> = dyn Fn(&str) -> Result<Option<Value>, String> + Sync + 'a;

pub(super) struct Settings {
    pub value: Value,
    /// The fields in which [`UNKNOWN`] stands for a value.
    pub unknown: Vec<String>,
    /// False if the schema refuses such a stand-in, as it does in place of a number.
    pub is_readable: bool,
    bytes: usize,
}

impl Settings {
    /// Filled in, and checked against the action's schema. The paths of errors begin with `at`.
    pub async fn of(
        action: &Component,
        written: &Map<String, Value>,
        at: &str,
        evaluate: &Evaluate<'_>,
    ) -> Result<Self, Vec<FieldError>> {
        let unsound = |cause: String| {
            let message = format!("the action gives no sound schema: {cause}");
            vec![FieldError::new(at, message)]
        };
        let description = action.describe().await;
        let description = description.map_err(|error| unsound(error.to_string()))?;
        let schema: Option<Value> = (description.settings_schema.as_deref())
            .map(serde_json::from_str)
            .transpose()
            .map_err(|error| unsound(error.to_string()))?;
        let mut settings = Self {
            value: Value::Null,
            unknown: Vec::new(),
            is_readable: true,
            bytes: 0,
        };
        let mut value = Value::Object(written.clone());
        let shape = schema.as_ref().unwrap_or(&Value::Null);
        (settings.fill(&mut value, shape, at, evaluate)).map_err(|error| vec![error])?;
        if let Some(schema) = &schema {
            let schema = Schema::compile(schema)
                .map_err(|errors| unsound(crate::Error::from(errors).to_string()))?;
            if let Err(mut errors) = schema.admit_value(&mut value, at) {
                errors.retain(|error| {
                    error.message.starts_with("unknown field")
                        || !settings.unknown.contains(&error.path)
                });
                if !errors.is_empty() {
                    return Err(errors);
                }
                settings.is_readable = false;
            }
        }
        settings.value = value;
        Ok(settings)
    }

    fn fill(
        &mut self,
        value: &mut Value,
        schema: &Value,
        at: &str,
        evaluate: &Evaluate<'_>,
    ) -> Result<(), FieldError> {
        match value {
            Value::Object(fields) => fields.iter_mut().try_for_each(|(name, field)| {
                let own = schema["properties"].get(name);
                let schema = own.unwrap_or(&schema["additionalProperties"]);
                self.fill(field, schema, &format!("{at}.{name}"), evaluate)
            }),
            Value::Array(items) => items.iter_mut().enumerate().try_for_each(|(index, item)| {
                self.fill(item, &schema["items"], &format!("{at}[{index}]"), evaluate)
            }),
            Value::String(text) => {
                let filled = self.fill_text(text, schema["format"] == "uri", at, evaluate);
                *value = filled.map_err(|message| FieldError::new(at, message))?;
                Ok(())
            }
            _ => Ok(()),
        }
    }

    /// A text that is one expression and nothing else takes that expression's type.
    fn fill_text(
        &mut self,
        text: &str,
        is_url: bool,
        at: &str,
        evaluate: &Evaluate<'_>,
    ) -> Result<Value, String> {
        let pieces = pieces(text)?;
        let mut filled = String::new();
        for piece in &pieces {
            let source = match piece {
                Piece::Text(text) => {
                    filled += text;
                    continue;
                }
                Piece::Expression(source) => source,
            };
            let value =
                evaluate(source).map_err(|cause| format!("${{{{ {source} }}}}: {cause}"))?;
            let value = value.unwrap_or_else(|| {
                self.unknown.push(at.into());
                UNKNOWN.into()
            });
            let text = as_text(&value);
            self.bytes += text.len();
            if self.bytes > MAX_BYTES {
                return Err(format!("the settings come to over {MAX_BYTES} bytes"));
            }
            match pieces.len() {
                1 => return Ok(value),
                _ if is_url => filled += &in_url(&filled, &text)?,
                _ => filled += &text,
            }
        }
        Ok(filled.into())
    }
}

pub(super) fn as_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), Into::into)
}

fn in_url(before: &str, text: &str) -> Result<String, String> {
    // Encoding does not help these: `%2e%2e` is read as `..` too.
    if !before.contains('?') && matches!(text, "" | "." | "..") {
        return Err("an empty text, `.` or `..` cannot be a part of a URL's path".into());
    }
    Ok(percent_encoded(text))
}

pub(super) fn percent_encoded(text: &str) -> String {
    let encoded: String = url::form_urlencoded::byte_serialize(text.as_bytes()).collect();
    encoded.replace('+', "%20")
}
