//! The body of a write.

use bytes::Bytes;
use serde_json::Value;

use crate::Error;

/// Text is parsed for each attempt: nearly every write needs one, and a copy costs as much.
#[derive(Clone, Debug)]
pub enum Document {
    Json(Bytes),
    Yaml(Bytes),
    Value(Value),
}

impl serde::Serialize for Document {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let value = self.parse().map_err(serde::ser::Error::custom)?;
        serde::Serialize::serialize(&value, serializer)
    }
}

impl<'de> serde::Deserialize<'de> for Document {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        serde::Deserialize::deserialize(deserializer).map(Self::Value)
    }
}

impl Document {
    pub fn parse(&self) -> Result<Value, Error> {
        Ok(match self {
            Self::Json(text) => setpoint_documents::from_json(text)?,
            Self::Yaml(text) => setpoint_documents::from_yaml(text)?,
            Self::Value(value) => value.clone(),
        })
    }

    /// A whole object. A CRD, an XRD and the like become ours.
    pub(crate) fn parse_object(&self) -> Result<Value, Error> {
        setpoint_documents::adopt(self.parse()?)
            .map_err(|error| Error::invalid("", error.to_string()))
    }
}
