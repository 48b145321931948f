//! What Kubernetes asks of an `x-kubernetes-embedded-resource`, whatever its schema says.

use serde_json::{Map, Value};

use crate::error::Errors;
use crate::node::Kind;
use crate::path::Path;
use crate::text::names;

pub(crate) const METADATA: [(&str, Kind); 15] = [
    ("name", Kind::String),
    ("generateName", Kind::String),
    ("namespace", Kind::String),
    ("labels", Kind::Object),
    ("annotations", Kind::Object),
    ("finalizers", Kind::Array),
    ("ownerReferences", Kind::Array),
    ("uid", Kind::String),
    ("resourceVersion", Kind::String),
    ("generation", Kind::Integer),
    ("creationTimestamp", Kind::String),
    ("deletionTimestamp", Kind::String),
    ("deletionGracePeriodSeconds", Kind::Integer),
    ("managedFields", Kind::Array),
    ("selfLink", Kind::String),
];

pub(crate) fn validate(fields: &Map<String, Value>, path: &Path, errors: &mut Errors) {
    let text = |name| fields.get(name).and_then(Value::as_str).unwrap_or_default();
    if text("apiVersion").is_empty() || text("apiVersion").matches('/').count() > 1 {
        errors.add(
            &path.field("apiVersion"),
            || "an embedded resource needs an apiVersion like v1 or apps/v1",
        );
    }
    if !names::is_dns1035_label(&text("kind").to_ascii_lowercase()) {
        errors.add(
            &path.field("kind"),
            || "an embedded resource needs a kind like ConfigMap",
        );
    }
    match fields.get("metadata") {
        None | Some(Value::Null) => {}
        Some(metadata @ Value::Object(_)) => {
            validate_metadata(metadata, &path.field("metadata"), errors)
        }
        Some(_) => errors.add(&path.field("metadata"), || "must be an object"),
    }
}

fn validate_metadata(metadata: &Value, path: &Path, errors: &mut Errors) {
    for (name, kind) in METADATA {
        if !metadata[name].is_null() && !kind.admits(&metadata[name]) {
            errors.add(&path.field(name), || {
                format!("must be {}", kind.described())
            });
        }
    }
    for field in ["name", "generateName"] {
        let name = metadata[field].as_str().unwrap_or_default();
        if name.contains(['/', '%']) || (field == "name" && matches!(name, "." | "..")) {
            errors.add(
                &path.field(field),
                || "may not be '.' or '..', nor contain '/' or '%'",
            );
        }
    }
    if metadata["namespace"]
        .as_str()
        .is_some_and(|name| !name.is_empty() && !names::is_dns_label(name))
    {
        errors.add(&path.field("namespace"), || {
            format!("must be {}", names::DNS_LABEL)
        });
    }
    for (key, value) in metadata["labels"].as_object().into_iter().flatten() {
        if !names::is_qualified_name(key) {
            errors.add(&path.field("labels").field(key), || {
                format!("the key must be {}", names::QUALIFIED_NAME)
            });
        } else if !value.as_str().is_some_and(names::is_label_value) {
            errors.add(&path.field("labels").field(key), || {
                format!("must be {}", names::LABEL_VALUE)
            });
        }
    }
    for (key, value) in metadata["annotations"].as_object().into_iter().flatten() {
        if !names::is_qualified_name(&key.to_ascii_lowercase()) {
            errors.add(&path.field("annotations").field(key), || {
                format!("the key must be {}", names::QUALIFIED_NAME)
            });
        } else if !value.is_string() {
            errors.add(&path.field("annotations").field(key), || "must be a string");
        }
    }
    for (index, finalizer) in metadata["finalizers"]
        .as_array()
        .into_iter()
        .flatten()
        .enumerate()
    {
        if !finalizer.as_str().is_some_and(names::is_qualified_name) {
            errors.add(&path.field("finalizers").index(index), || {
                format!("must be {}", names::QUALIFIED_NAME)
            });
        }
    }
    for (index, owner) in metadata["ownerReferences"]
        .as_array()
        .into_iter()
        .flatten()
        .enumerate()
    {
        if ["apiVersion", "kind", "name", "uid"]
            .iter()
            .any(|field| owner[field].as_str().is_none_or(str::is_empty))
        {
            errors.add(
                &path.field("ownerReferences").index(index),
                || "needs apiVersion, kind, name and uid",
            );
        }
    }
}
