//! What changed between two documents, field by field.

use std::collections::BTreeSet;

use serde::Serialize;
use serde_json::Value;

/// `old` is absent for a field that was added, and `new` for one that was removed.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct FieldChange {
    pub path: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub old: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub new: Option<Value>,
    /// Some of `new` will be known only once the change is made.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub unknown: bool,
}

/// Stands in a plan for a value that does not exist yet. It can be part of a name or a label.
pub const UNKNOWN: &str = "known-after-apply";

impl FieldChange {
    pub fn new(path: String, old: Option<Value>, new: Option<Value>) -> Self {
        let unknown = new.as_ref().is_some_and(is_unknown);
        Self {
            path,
            old,
            new,
            unknown,
        }
    }
}

pub fn is_unknown(value: &Value) -> bool {
    match value {
        Value::String(text) => text.contains(UNKNOWN),
        Value::Array(items) => items.iter().any(is_unknown),
        Value::Object(fields) => fields.values().any(is_unknown),
        _ => false,
    }
}

/// Maps are compared down to their leaves, and lists too while their length is the same.
pub fn diff(old: Option<&Value>, new: Option<&Value>) -> Vec<FieldChange> {
    let mut changes = Vec::new();
    walk("", old, new, &mut changes);
    changes
}

fn walk(path: &str, old: Option<&Value>, new: Option<&Value>, changes: &mut Vec<FieldChange>) {
    if old == new {
        return;
    }
    let sides = || [old, new].into_iter().flatten();
    let keys: BTreeSet<_> = sides()
        .filter_map(Value::as_object)
        .flat_map(|map| map.keys())
        .collect();
    match (old, new) {
        _ if !keys.is_empty() && sides().all(Value::is_object) => {
            for key in keys {
                let path = if path.is_empty() {
                    key.clone()
                } else {
                    format!("{path}.{key}")
                };
                walk(
                    &path,
                    old.and_then(|v| v.get(key)),
                    new.and_then(|v| v.get(key)),
                    changes,
                );
            }
        }
        (Some(Value::Array(old)), Some(Value::Array(new))) if old.len() == new.len() => {
            for (index, (old, new)) in old.iter().zip(new).enumerate() {
                walk(&format!("{path}[{index}]"), Some(old), Some(new), changes);
            }
        }
        _ => changes.push(FieldChange::new(path.into(), old.cloned(), new.cloned())),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_diff_names_each_changed_leaf() {
        let old = json!({"spec": {"same": 1, "gone": {"a": 1}, "list": [1, 2], "grown": [1]}});
        let new = json!({"spec": {"same": 1, "added": {}, "list": [1, 3], "grown": [1, 2]}});
        assert_eq!(
            json!(diff(Some(&old), Some(&new))),
            json!([
                {"path": "spec.added", "new": {}},
                {"path": "spec.gone.a", "old": 1},
                {"path": "spec.grown", "old": [1], "new": [1, 2]},
                {"path": "spec.list[1]", "old": 2, "new": 3},
            ])
        );
    }
}
