//! Pruning and defaulting, in one walk.

use serde_json::{Map, Value};

use crate::error::{Errors, suggestion};
use crate::node::{Kind, Node, Place, RESOURCE_FIELDS};
use crate::path::Path;
use crate::{embedded, json};

/// What becomes of a field that the schema lacks.
pub(crate) enum Pruning<'a> {
    Keep,
    Drop,
    Refuse(&'a mut Errors),
}

impl Pruning<'_> {
    fn keeps<'a>(
        &mut self,
        name: &str,
        known: impl Iterator<Item = &'a str> + Clone,
        parent: &Path,
    ) -> bool {
        if let Pruning::Refuse(errors) = self {
            errors.add(&parent.field(name), || {
                format!("unknown field{}", suggestion(name, known))
            });
        }
        matches!(self, Pruning::Keep)
    }

    pub fn normalize(&mut self, node: &Node, value: &mut Value, path: &Path, place: Place) {
        if value.is_null() && !node.nullable {
            if let Some(default) = &node.default {
                *value = default.clone();
            }
            return;
        }
        match value {
            // A value of the wrong type is left whole, for validation to refuse.
            Value::Object(fields) if matches!(node.kind, Kind::Object | Kind::Any) => {
                self.object(node, fields, path, place);
            }
            Value::Array(items) if matches!(node.kind, Kind::Array | Kind::Any) => {
                let untyped = !node.preserves_unknown && node.kind == Kind::Any;
                if let Some(item_node) = node.items.as_deref().or(untyped.then_some(node)) {
                    for (index, item) in items.iter_mut().enumerate() {
                        self.normalize(item_node, item, &path.index(index), Place::Within);
                    }
                }
            }
            Value::Number(number)
                if number.is_f64() && matches!(node.kind, Kind::Integer | Kind::IntOrString) =>
            {
                if let Some(integer) = json::as_integer(number) {
                    *number = integer.into();
                }
            }
            _ => {}
        }
    }

    fn object(&mut self, node: &Node, fields: &mut Map<String, Value>, path: &Path, place: Place) {
        let is_resource = place == Place::Root || node.embedded;
        fields.retain(|name, value| {
            if is_resource && (RESOURCE_FIELDS.contains(&name.as_str()) || place.is_status(name)) {
                if place == Place::Within {
                    self.embedded_field(node, name, value, &path.field(name));
                }
                return true;
            }
            let Some(child) = node.child(name) else {
                return node.preserves_unknown || self.keeps(name, node.names(), path);
            };
            self.normalize(child, value, &path.field(name), Place::Within);
            child.nullable || !value.is_null()
        });
        for &index in &node.defaulted {
            let (name, child) = &node.properties[index];
            if let Some(default) = &child.default
                && !place.is_status(name)
                && !fields.contains_key(name)
            {
                fields.insert(name.clone(), default.clone());
            }
        }
    }

    /// An embedded resource's metadata has Kubernetes' fields, whatever the schema lists.
    fn embedded_field(&mut self, resource: &Node, name: &str, value: &mut Value, path: &Path) {
        if let Some(node) = resource.property(name) {
            Pruning::Keep.normalize(node, value, path, Place::Within);
        }
        if let ("metadata", Value::Object(fields)) = (name, value) {
            let known = embedded::METADATA.iter().map(|(name, _)| *name);
            fields.retain(|name, value| {
                !value.is_null()
                    && (known.clone().any(|known| known == name)
                        || self.keeps(name, known.clone(), path))
            });
        }
    }
}
