//! Writing objects on behalf of the one that a pass is over.

use std::sync::Arc;

use serde_json::Value;
use setpoint_model::{ObjectKey, OwnerReference};
use setpoint_store::Entry;

use super::Failure;
use super::dependents::Topic;
use super::pass::Pass;
use crate::admission::{Author, may_adopt};
use crate::{Error, Kind};

impl Pass<'_> {
    /// From here on, what is staged is written by this user, and is this object's child.
    pub fn act_as(&mut self, user: String) {
        let reference = OwnerReference {
            api_version: self.object.api_version.clone(),
            kind: self.object.kind.clone(),
            name: self.object.metadata.name.clone(),
            uid: self.object.metadata.uid.clone(),
            controller: true,
        };
        self.stage.author = Author::Composition {
            user,
            owner: self.entry.key.clone(),
            reference,
        };
    }

    /// Where a child goes. A namespaced object reaches no further than its own namespace.
    pub fn place_child(
        &self,
        kind: &Kind,
        document: &Value,
        name: &str,
    ) -> Result<ObjectKey, Failure> {
        let asked = document["metadata"]["namespace"]
            .as_str()
            .unwrap_or_default();
        let namespace = match (self.entry.key.namespace(), kind.is_namespaced()) {
            ("", false) => "",
            ("", true) if asked.is_empty() => {
                return Err(Error::invalid(
                    "metadata.namespace",
                    "is required, since its owner is global",
                )
                .into());
            }
            ("", true) => asked,
            (own, true) if asked.is_empty() || asked == own => own,
            (own, _) => {
                return Err(Failure::stalled(
                    "Denied",
                    format!("an object in namespace {own:?} cannot have a child outside it"),
                ));
            }
        };
        Ok(ObjectKey::new(&kind.resource, namespace, name))
    }

    /// What is stored at the key, which must not be anyone else's.
    pub fn own_child(&self, kind: &Kind, key: &ObjectKey) -> Result<Option<Arc<Entry>>, Failure> {
        let stored = self.engine.store.get(key);
        if stored.as_ref().is_some_and(|stored| {
            let is_own =
                stored.owner.as_ref() == Some(&self.entry.key) && stored.metadata().is_controlled();
            !is_own && !may_adopt(&self.entry, kind, stored)
        }) {
            self.depend_on(Topic::Object(key.clone()));
            return Err(Failure::new(
                "Conflict",
                format!(
                    "{} exists, and is not this object's child",
                    kind.describe(key)
                ),
            ));
        }
        Ok(stored)
    }
}
