//! Reads a stored object by path, and parses only the part that the path names.

use serde_json::{Map, Value};
use setpoint_sdk::{Metadata, Object};

use crate::Segment::Field;
use crate::{Error, Path};

impl Path<'_> {
    /// The value here in a stored object, unless it or a parent of it is absent.
    pub fn read(&self, object: &Object) -> Result<Option<Value>, Error> {
        let text = |text: &String| (!text.is_empty()).then(|| text.as_str().into());
        let entry = |text: Option<&String>| text.map(|text| text.as_str().into());
        let within = |value: &Value, rest| Ok(self.follow(value, rest)?.cloned());
        let meta = &object.metadata;
        match self.segments() {
            [Field("spec"), rest @ ..] => within(&object.spec, rest),
            [Field("status"), rest @ ..] => within(&object.status, rest),
            [Field("metadata"), rest @ ..] => match rest {
                [Field("name")] => Ok(text(&meta.name)),
                [Field("namespace")] => Ok(text(&meta.namespace)),
                [Field("uid")] => Ok(text(&meta.uid)),
                [Field("labels"), Field(key)] => Ok(entry(meta.labels.get(*key))),
                [Field("annotations"), Field(key)] => Ok(entry(meta.annotations.get(*key))),
                _ => within(&metadata(meta), rest),
            },
            all => within(&document(object), all),
        }
    }
}

/// The whole object, as the API shows it.
pub fn document(object: &Object) -> Value {
    let mut fields = Map::from_iter([
        ("apiVersion".into(), object.api_version.as_str().into()),
        ("kind".into(), object.kind.as_str().into()),
        ("metadata".into(), metadata(&object.metadata)),
        ("spec".into(), (*object.spec).clone()),
        ("status".into(), (*object.status).clone()),
    ]);
    for (name, value) in &object.other {
        fields.insert(name.clone(), (**value).clone());
    }
    fields.into()
}

/// The SDK reads an absent field as an empty one, and a patch must find it absent.
fn metadata(metadata: &Metadata) -> Value {
    let mut value = serde_json::to_value(metadata).unwrap_or_default();
    if let Value::Object(fields) = &mut value {
        fields.retain(|_, value| match value {
            Value::String(text) => !text.is_empty(),
            Value::Array(items) => !items.is_empty(),
            Value::Object(entries) => !entries.is_empty(),
            _ => true,
        });
    }
    value
}
