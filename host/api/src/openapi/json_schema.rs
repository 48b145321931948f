//! From a structural schema, which is OpenAPI 3.0 with Kubernetes' extensions, to JSON Schema 2020-12.

use serde_json::{Map, Value, json};

const JUNCTORS: [&str; 3] = ["allOf", "anyOf", "oneOf"];

/// What becomes of a field that the schema does not name.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Unknown {
    Refused,
    Kept,
}

pub(super) fn convert(schema: Value, unknown: Unknown) -> Value {
    let Value::Object(mut node) = schema else {
        return schema;
    };
    convert_children(&mut node, unknown);
    for (exclusive, bound) in [
        ("exclusiveMinimum", "minimum"),
        ("exclusiveMaximum", "maximum"),
    ] {
        if node.remove(exclusive) == Some(Value::Bool(true))
            && let Some(limit) = node.remove(bound)
        {
            node.insert(exclusive.into(), limit);
        }
    }
    if let Some(example) = node.remove("example") {
        node.insert("examples".into(), json!([example]));
    }
    if is_set(&node, "x-kubernetes-int-or-string") {
        node.insert("type".into(), json!(["integer", "string"]));
    }
    if node
        .get("x-kubernetes-list-type")
        .is_some_and(|it| it == "set")
    {
        node.insert("uniqueItems".into(), true.into());
    }
    if unknown == Unknown::Refused
        && node.get("type").is_some_and(|it| it == "object")
        && !is_set(&node, "x-kubernetes-preserve-unknown-fields")
        && !is_set(&node, "x-kubernetes-embedded-resource")
    {
        node.entry("additionalProperties").or_insert(false.into());
    }
    if node.remove("nullable") == Some(Value::Bool(true)) {
        return or_null(node);
    }
    node.into()
}

fn convert_children(node: &mut Map<String, Value>, unknown: Unknown) {
    let in_place = |schema: &mut Value, unknown| *schema = convert(schema.take(), unknown);
    for (keyword, value) in node {
        match (keyword.as_str(), value) {
            ("properties", Value::Object(all)) => {
                all.values_mut().for_each(|it| in_place(it, unknown));
            }
            ("items" | "additionalProperties", schema) => in_place(schema, unknown),
            // A junctor names only the fields that it constrains.
            ("not", schema) => in_place(schema, Unknown::Kept),
            (keyword, Value::Array(all)) if JUNCTORS.contains(&keyword) => {
                all.iter_mut().for_each(|it| in_place(it, Unknown::Kept));
            }
            _ => {}
        }
    }
}

/// A null that is allowed passes whatever else the schema says.
fn or_null(mut node: Map<String, Value>) -> Value {
    let mut judges_null = JUNCTORS.into_iter().chain(["enum", "not"]);
    if judges_null.any(|keyword| node.contains_key(keyword)) {
        return json!({"anyOf": [node, {"type": "null"}]});
    }
    match node.get_mut("type") {
        Some(Value::Array(types)) => types.push("null".into()),
        Some(only) => *only = json!([only.take(), "null"]),
        None => {}
    }
    node.into()
}

fn is_set(node: &Map<String, Value>, flag: &str) -> bool {
    node.get(flag) == Some(&Value::Bool(true))
}
