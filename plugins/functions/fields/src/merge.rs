//! How a new value meets the one in its place.

use serde_json::{Map, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Merge {
    Replace,
    /// Maps are merged at every depth.
    Deep {
        /// An old value wins, unless it is empty, zero or false.
        keep: bool,
        /// Lists are joined.
        append: bool,
    },
}

impl Merge {
    pub(crate) fn apply(self, place: &mut Value, mut new: Value) {
        let Self::Deep { keep, append } = self else {
            *place = new;
            return;
        };
        // Crossplane drops repeats from the outermost list only.
        if let (true, Value::Array(old), Value::Array(new)) = (append, &*place, &mut new) {
            new.retain(|item| !old.contains(item));
        }
        deep(place, new, keep, append);
    }
}

/// Merges maps at every depth. Any other value of `new` replaces the old one.
pub fn overlay(old: &mut Map<String, Value>, new: Map<String, Value>) {
    fields(old, new, false, false);
}

fn fields(old: &mut Map<String, Value>, new: Map<String, Value>, keep: bool, append: bool) {
    for (name, value) in new {
        deep(old.entry(name).or_insert(Value::Null), value, keep, append);
    }
}

fn deep(place: &mut Value, new: Value, keep: bool, append: bool) {
    match (place, new) {
        (Value::Object(old), Value::Object(new)) => fields(old, new, keep, append),
        (Value::Array(old), Value::Array(new)) if append => old.extend(new),
        (old, _) if keep && !is_empty(old) => {}
        (old, new) => *old = new,
    }
}

fn is_empty(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::Bool(holds) => !holds,
        Value::Number(number) => number.as_f64() == Some(0.0),
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.is_empty(),
    }
}
