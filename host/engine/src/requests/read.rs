//! Reading one object, and what hangs from it.

use std::io::Write;
use std::sync::Arc;

use bytes::Bytes;
use serde_json::{Value, json};
use setpoint_model::ObjectKey;
use setpoint_model::kinds::{NAMESPACES, Verb};
use setpoint_store::Entry;

use crate::{Caller, Engine, Error, Kind};

/// An object and those of its children that the caller may read.
pub struct Tree {
    pub entry: Arc<Entry>,
    pub children: Vec<Tree>,
}

impl Engine {
    pub fn get(&self, caller: &Caller, key: &ObjectKey) -> Result<Arc<Entry>, Error> {
        let catalog = self.catalog();
        let kind = catalog.kind(key.resource())?;
        let is_own_namespace = || {
            self.namespaces_of(caller)
                .is_some_and(|own| own.iter().any(|name| name == key.name()))
        };
        if !(kind.is(NAMESPACES) && is_own_namespace()) {
            self.authorize(caller, Verb::Get, kind, key.namespace())?;
        }
        self.store.get(key).ok_or_else(|| not_found(kind, key))
    }

    pub fn tree(&self, caller: &Caller, key: &ObjectKey) -> Result<Tree, Error> {
        let entry = self.get(caller, key)?;
        let children = self.store.children(key);
        let children = children
            .iter()
            .filter_map(|child| self.tree(caller, &child.key).ok())
            .collect();
        Ok(Tree { entry, children })
    }

    /// The object's Scale.
    pub fn scale_of(&self, kind: &Kind, entry: &Entry) -> Result<Value, Error> {
        let paths = kind.scale().ok_or_else(|| not_scalable(kind))?;
        let object = entry.object().to_value();
        let at = |path: Option<&String>| object.pointer(&path?.replace('.', "/")).cloned();
        let metadata = entry.metadata();
        let mut scale = json!({
            "apiVersion": setpoint_model::kinds::API_VERSION,
            "kind": "Scale",
            "metadata": {"name": metadata.name, "uid": metadata.uid, "resourceVersion": entry.revision},
            "spec": {"replicas": at(Some(&paths.spec_replicas_path)).unwrap_or(json!(0))},
            "status": {"replicas": at(paths.status_replicas_path.as_ref()).unwrap_or(json!(0))},
        });
        if kind.is_namespaced() {
            scale["metadata"]["namespace"] = json!(metadata.namespace);
        }
        if let Some(selector) = at(paths.label_selector_path.as_ref()) {
            scale["status"]["selector"] = selector;
        }
        Ok(scale)
    }

    /// The object as every door shows it: as stored, with its figures, and when its status was last seen to be true.
    pub fn render(&self, entry: &Entry) -> Bytes {
        if !entry.flags.has_status {
            return entry.body.clone();
        }
        let mut json = Vec::with_capacity(entry.body.len() + 48);
        // A status is the last field and is never empty, so the body ends with its `}` and the object's.
        json.extend_from_slice(&entry.body[..entry.body.len() - 2]);
        if let Some(figures) = self.figures(entry) {
            write!(json, ",\"figures\":{figures}").expect("a vector takes any write");
        }
        write!(
            json,
            ",\"observedAt\":\"{:.3}\"}}}}",
            self.observed_at(entry)
        )
        .expect("a vector takes any write");
        json.into()
    }
}

pub(crate) fn not_found(kind: &Kind, key: &ObjectKey) -> Error {
    Error::NotFound(match key.namespace() {
        "" => format!("{} does not exist", kind.describe(key)),
        namespace => format!(
            "{} does not exist in namespace {namespace:?}",
            kind.describe(key)
        ),
    })
}

pub(super) fn not_scalable(kind: &Kind) -> Error {
    Error::NotFound(format!(
        "{} cannot be scaled: its Definition has neither spec.replicas nor subresources.scale",
        kind.resource
    ))
}
