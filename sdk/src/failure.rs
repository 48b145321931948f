//! Why a call could not do its work.

use std::fmt::Display;

use serde::de::DeserializeOwned;

use crate::Violation;
pub use crate::bindings::types::Failure;

impl Failure {
    /// `reason` is one CamelCase word; `message` says what was wrong and what to do next.
    /// The host adds the plugin's name.
    pub fn new(reason: impl Into<String>, message: impl Into<String>) -> Self {
        Self {
            reason: reason.into(),
            message: message.into(),
        }
    }
}

impl From<serde_json::Error> for Failure {
    fn from(error: serde_json::Error) -> Self {
        Self::new("InvalidDocument", error.to_string())
    }
}

/// Reads a document, and names it and the field at fault if it does not fit the type.
pub(crate) fn read<T: DeserializeOwned>(what: impl Display, text: &str) -> Result<T, Failure> {
    read_field(what, "", text)
}

/// Like [`read`], for the text of one field of the document.
pub(crate) fn read_field<T: DeserializeOwned>(
    what: impl Display,
    field: &str,
    text: &str,
) -> Result<T, Failure> {
    // Keeping track of the place is slower, so it is done only to explain a failure.
    let parsed = serde_json::from_str(text).or_else(|_| parse(text));
    parsed.map_err(|Violation { path, message }| {
        let place = match format!("{field}.{path}").trim_matches('.') {
            "" => String::new(),
            place => format!("{place}: "),
        };
        let message = format!("cannot read {what}: {place}{message}");
        Failure::new("InvalidDocument", message)
    })
}

pub(crate) fn parse<T: DeserializeOwned>(text: &str) -> Result<T, Violation> {
    let mut json = serde_json::Deserializer::from_str(text);
    let value = serde_path_to_error::deserialize(&mut json).map_err(|error| {
        let cause = error.inner();
        // The text is the host's rendering, so a place in it would mean nothing to anyone.
        let place = format!(" at line {} column {}", cause.line(), cause.column());
        Violation::new(
            error.path().to_string().trim_start_matches('.'),
            cause.to_string().trim_end_matches(&place),
        )
    })?;
    let rest = json.end();
    rest.map_err(|error| Violation::new("", error.to_string()))?;
    Ok(value)
}
