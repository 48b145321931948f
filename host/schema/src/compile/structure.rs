//! What makes a schema structural: every value has one type, known without looking at alternatives.

use serde_json::Value;

use super::keywords::Keywords;
use crate::check::Check;
use crate::node::{Kind, ListType, Node};

pub(super) fn read_kind(keywords: &mut Keywords, preserves_unknown: bool) -> Kind {
    if keywords.flag("x-kubernetes-int-or-string") {
        if preserves_unknown {
            keywords.refuse(
                "x-kubernetes-preserve-unknown-fields",
                "may not be combined with x-kubernetes-int-or-string",
            );
        }
        return Kind::IntOrString;
    }
    let problem = match keywords.get("type").map(Value::as_str) {
        Some(Some("object")) => return Kind::Object,
        Some(Some("array")) => return Kind::Array,
        Some(Some("string")) => return Kind::String,
        Some(Some("integer")) => return Kind::Integer,
        Some(Some("number")) => return Kind::Number,
        Some(Some("boolean")) => return Kind::Boolean,
        None | Some(Some("")) if preserves_unknown || keywords.get("$ref").is_some() => {
            return Kind::Any;
        }
        None => {
            "is required in a structural schema; for any value, set x-kubernetes-preserve-unknown-fields: true"
        }
        Some(_) => {
            "must be one of object, array, string, integer, number, boolean; to allow null, set nullable: true"
        }
    };
    keywords.refuse("type", problem);
    Kind::Any
}

pub(super) fn check(keywords: &mut Keywords, node: &Node, is_root: bool) {
    if node.kind == Kind::Array && node.items.is_none() {
        keywords.refuse(
            "items",
            "is required for an array: give the schema of its items",
        );
    }
    if node.additional.is_some()
        && !node.properties.is_empty()
        && keywords.get("additionalProperties") != Some(&Value::Bool(true))
    {
        keywords.refuse(
            "additionalProperties",
            "may not be combined with properties; keep one of them",
        );
    }
    if is_root && !matches!(node.kind, Kind::Object | Kind::Any) {
        keywords.refuse("type", "must be object at the root");
    }
    if node.embedded {
        if node.kind != Kind::Object {
            keywords.refuse("type", "must be object for an embedded resource");
        }
        if node.additional.is_some() {
            keywords.refuse(
                "additionalProperties",
                "may not be used in an embedded resource",
            );
        }
        if node.properties.is_empty() && !node.preserves_unknown {
            keywords.refuse("properties", "an embedded resource needs properties or x-kubernetes-preserve-unknown-fields: true");
        }
    }
    if is_root || node.embedded {
        check_resource_fields(keywords, node, is_root);
    }
    match keywords.text("x-kubernetes-map-type") {
        None => {}
        Some("atomic" | "granular") if node.kind == Kind::Object => {}
        Some(_) => keywords.refuse(
            "x-kubernetes-map-type",
            "must be atomic or granular, on a schema of type object",
        ),
    }
    // Kubernetes checks only the root's alternatives, so CRDs in use may break this rule further down.
    if is_root {
        check_alternatives(keywords, node, node);
    }
}

fn check_resource_fields(keywords: &mut Keywords, node: &Node, is_root: bool) {
    for (name, kind) in [
        ("apiVersion", Kind::String),
        ("kind", Kind::String),
        ("metadata", Kind::Object),
    ] {
        if node.property(name).is_some_and(|field| field.kind != kind) {
            keywords.refuse(
                &format!("properties.{name}.type"),
                format!("{name} must be {}", kind.described()),
            );
        }
    }
    if let Some(metadata) = node.property("metadata").filter(|_| is_root) {
        let lists_others = metadata
            .names()
            .any(|name| !matches!(name, "name" | "generateName"));
        if lists_others
            || metadata.additional.is_some()
            || metadata.default.is_some()
            || !metadata.defaulted.is_empty()
        {
            keywords.refuse(
                "properties.metadata",
                "may only constrain name and generateName, and has no defaults",
            );
        }
    }
}

/// A field that only an alternative names would be pruned before the alternative saw it.
fn check_alternatives(keywords: &mut Keywords, logic: &Node, structure: &Node) {
    for check in &logic.checks {
        let (keyword, alternatives) = match check {
            Check::AllOf(all) => ("allOf", all.as_slice()),
            Check::AnyOf(all) => ("anyOf", all.as_slice()),
            Check::OneOf(all) => ("oneOf", all.as_slice()),
            Check::Not(one) => ("not", std::slice::from_ref(&**one)),
            _ => continue,
        };
        for alternative in alternatives {
            check_covered(keywords, keyword, alternative, structure);
        }
    }
}

fn check_covered(keywords: &mut Keywords, keyword: &str, alternative: &Node, structure: &Node) {
    check_alternatives(keywords, alternative, structure);
    let named = alternative
        .properties
        .iter()
        .map(|(name, inner)| (name.as_str(), inner, structure.child(name)));
    let items = alternative
        .items
        .as_deref()
        .map(|inner| ("items", inner, structure.items.as_deref()));
    for (name, inner, outer) in named.chain(items) {
        match outer {
            Some(outer) => check_covered(keywords, keyword, inner, outer),
            None if structure.preserves_unknown => {}
            None => keywords.refuse(
                keyword,
                format!(
                    "names {name:?}, which a structural schema must also define outside {keyword}"
                ),
            ),
        }
    }
}

pub(super) fn read_list_type(keywords: &mut Keywords, kind: Kind) -> ListType {
    const TYPE: &str = "x-kubernetes-list-type";
    let keys = keywords.names("x-kubernetes-list-map-keys");
    let name = keywords.text(TYPE);
    if keys.is_empty() == (name == Some("map")) {
        keywords.refuse(
            "x-kubernetes-list-map-keys",
            "is required with x-kubernetes-list-type: map, and only allowed with it",
        );
    }
    match name {
        None => {}
        Some(_) if kind != Kind::Array => {
            keywords.refuse(TYPE, "is only for schemas of type array")
        }
        Some("atomic") => {}
        Some("set") => return ListType::Set,
        Some("map") => return ListType::Map(keys),
        Some(_) => keywords.refuse(TYPE, "must be one of atomic, set, map"),
    }
    ListType::Atomic
}

pub(super) fn check_list_items(keywords: &mut Keywords, list: &Node) {
    let Some(items) = list
        .items
        .as_deref()
        .filter(|_| list.list_type != ListType::Atomic)
    else {
        return;
    };
    if items.nullable {
        keywords.refuse(
            "items.nullable",
            "the items of a set or map list may not be nullable",
        );
    }
    if list.list_type == ListType::Set {
        let is_atomic_map = keywords
            .get("items")
            .is_some_and(|items| items["x-kubernetes-map-type"] == "atomic");
        if items.list_type != ListType::Atomic || (items.kind == Kind::Object && !is_atomic_map) {
            keywords.refuse("items", "the items of a set must be scalars, atomic lists, or objects with x-kubernetes-map-type: atomic");
        }
    }
    let keys = list.list_type.keys();
    for (index, key) in keys.iter().enumerate() {
        let problem = match items.property(key) {
            None => "must be a property of the items",
            Some(_) if keys[..index].contains(key) => "is listed twice",
            Some(field) if matches!(field.kind, Kind::Object | Kind::Array) => "must be a scalar",
            Some(field) if field.nullable => "may not be nullable",
            Some(field) if field.default.is_none() && !items.required.contains(key) => {
                "must be required or have a default"
            }
            Some(_) => continue,
        };
        keywords.refuse(
            "x-kubernetes-list-map-keys",
            format!("the key {key:?} {problem}"),
        );
    }
}
