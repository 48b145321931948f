//! JSON that is parsed when it is first looked at, so a plugin pays only for what it reads.

use std::cell::OnceCell;
use std::fmt;
use std::ops::Deref;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::Failure;

/// A document from the host that dereferences to a `T`.
#[derive(Clone)]
pub struct Lazy<T> {
    text: Box<str>,
    parsed: OnceCell<T>,
}

/// Any JSON value. Index it like a [`Value`], or [`parse`](Lazy::parse) it into a type.
pub type Json = Lazy<Value>;

impl<T> Lazy<T> {
    pub(crate) fn from_text(text: impl Into<Box<str>>) -> Self {
        Self {
            text: text.into(),
            parsed: OnceCell::new(),
        }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// Reads the text as a `U`, with no [`Value`] in between.
    pub fn parse<U: DeserializeOwned>(&self) -> Result<U, Failure> {
        Ok(serde_json::from_str(&self.text)?)
    }
}

impl<T: DeserializeOwned> Deref for Lazy<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.parsed
            .get_or_init(|| self.parse().expect("the host sends well-formed documents"))
    }
}

impl<T> fmt::Debug for Lazy<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.text)
    }
}

/// An empty object, which is what an absent `spec` or `status` reads as.
impl Default for Json {
    fn default() -> Self {
        Self::from_text("{}")
    }
}

impl From<Value> for Json {
    fn from(value: Value) -> Self {
        Self {
            text: value.to_string().into(),
            parsed: value.into(),
        }
    }
}

impl<'de> Deserialize<'de> for Json {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Box::<RawValue>::deserialize(deserializer).map(Self::from_text)
    }
}

impl Serialize for Json {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (**self).serialize(serializer)
    }
}
