//! Objects that many tests need.

use serde_json::{Value, json};

use super::Api;

pub const WIDGETS: &str = "namespaces/default/widgets.example.com";

/// A namespaced kind in `example.com` with this schema for its spec.
pub fn definition(kind: &str, spec_schema: Value) -> Value {
    let plural = format!("{}s", kind.to_lowercase());
    json!({
        "apiVersion": "setpoint/v1",
        "kind": "Definition",
        "metadata": {"name": format!("{plural}.example.com")},
        "spec": {
            "group": "example.com",
            "names": {"kind": kind, "plural": plural},
            "scope": "Namespaced",
            "versions": [{"name": "v1", "schema": {"openAPIV3Schema": {"type": "object", "properties": {"spec": spec_schema}}}}],
        },
    })
}

pub fn widget(name: &str, spec: Value) -> Value {
    json!({"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": name}, "spec": spec})
}

impl Api {
    /// Plain data, at [`WIDGETS`].
    pub fn define_widgets(&self) {
        let fields = json!({
            "size": {"type": "integer", "minimum": 0},
            "colour": {"type": "string", "default": "grey"},
            "note": {"type": "string"},
            "replicas": {"type": "integer", "maximum": 10},
        });
        self.post(
            "definitions",
            &definition("Widget", json!({"type": "object", "properties": fields})),
        )
        .expect(201);
    }

    pub fn create_namespace(&self, name: &str) {
        self.post("namespaces", &json!({"metadata": {"name": name}}))
            .expect(201);
    }
}
