//! Why a call could not do its work.

use serde::de::DeserializeOwned;

pub use crate::bindings::types::Failure;

impl Failure {
    /// `reason` is one CamelCase word; `message` says what was wrong and what to do next.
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

/// Reads a document, and names it if it does not fit the type.
pub(crate) fn read<T: DeserializeOwned>(what: &str, text: &str) -> Result<T, Failure> {
    serde_json::from_str(text)
        .map_err(|error| Failure::new("InvalidDocument", format!("cannot read {what}: {error}")))
}
