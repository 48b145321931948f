//! What templates have beyond Jinja's own filters.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use function_fields::{Path, Segment};
use minijinja::{Environment, Error, Value as Jinja};
use serde_json::Value;
use sha1::Sha1;
use sha2::{Digest, Sha256, Sha512};

use crate::slots::{Slots, error, from_json};
use crate::yaml;

type Conversion = fn(Value) -> Result<Value, Error>;

const CONVERSIONS: &[(&str, Conversion)] = &[
    ("to_json", |value| Ok(value.to_string().into())),
    ("to_yaml", |value| {
        Ok(serde_saphyr::to_string(&value).map_err(error)?.into())
    }),
    ("from_json", |value| {
        serde_json::from_str(&text(value)).map_err(error)
    }),
    ("from_yaml", |value| from_yaml(&text(value))),
    ("b64encode", |value| Ok(STANDARD.encode(text(value)).into())),
    ("b64decode", |value| {
        Ok(decode(&text(value)).map_err(error)?.into())
    }),
    ("sha1", |value| {
        Ok(hex::encode(Sha1::digest(text(value))).into())
    }),
    ("sha256", |value| {
        Ok(hex::encode(Sha256::digest(text(value))).into())
    }),
    ("sha512", |value| {
        Ok(hex::encode(Sha512::digest(text(value))).into())
    }),
];

pub fn add_to(jinja: &mut Environment, slots: &Slots) {
    for &(name, convert) in CONVERSIONS {
        let slots = slots.clone();
        jinja.add_filter(name, move |value: &Jinja| {
            from_json(&convert(slots.to_json(value)?)?)
        });
    }
    jinja.add_filter("dig", dig);
    jinja.add_filter("condition", condition);
    jinja.add_function("fail", |message: String| Err::<Jinja, _>(error(message)));
}

pub fn decode(base64: &str) -> Result<String, &'static str> {
    let bytes = STANDARD
        .decode(base64)
        .map_err(|_| "the text is not base64")?;
    String::from_utf8(bytes).map_err(|_| "the base64 is not of UTF-8 text")
}

/// Anything but text is taken as its JSON.
fn text(value: Value) -> String {
    match value {
        Value::String(text) => text,
        other => other.to_string(),
    }
}

fn from_yaml(text: &str) -> Result<Value, Error> {
    let mut documents = yaml::documents(text, &Slots::default()).map_err(|fault| {
        error(format!(
            "from_yaml: its line {}: {}",
            fault.line, fault.cause
        ))
    })?;
    match documents.len() {
        0 | 1 => Ok(documents.pop().unwrap_or_default()),
        _ => Err(error("from_yaml takes one document")),
    }
}

/// The value at a field path, any part of which may be absent.
fn dig(root: &Jinja, path: &str, default: Option<Jinja>) -> Result<Jinja, Error> {
    let path = Path::parse(path).map_err(error)?;
    let found = path
        .segments()
        .iter()
        .try_fold(root.clone(), |value, segment| {
            let next = match segment {
                Segment::Field(name) => value.get_attr(name),
                Segment::Index(index) => value.get_item_by_index(*index),
            };
            next.ok()
                .filter(|next| !next.is_undefined() && !next.is_none())
        });
    Ok(found.or(default).unwrap_or(Jinja::UNDEFINED))
}

/// Whether the object exists, and this condition is true of its current generation.
fn condition(object: &Jinja, name: &str) -> Result<bool, Error> {
    let at = |path| dig(object, path, None);
    let is = |one: &Jinja, field, wanted| {
        one.get_attr(field)
            .is_ok_and(|found| found.as_str() == Some(wanted))
    };
    let mut conditions = at("status.conditions")?.try_iter()?;
    Ok(
        at("status.observedGeneration")? == at("metadata.generation")?
            && conditions.any(|one| is(&one, "type", name) && is(&one, "status", "True")),
    )
}
