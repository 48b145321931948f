//! `status.figures`: numbers that change too often for the log. They are kept in memory, and added on read.

use std::collections::HashMap;

use parking_lot::RwLock;
use serde_json::{Map, Value};
use setpoint_model::ObjectKey;
use setpoint_store::Entry;

use crate::Engine;

const MAX_BYTES: usize = 64 * 1024;

#[derive(Default)]
pub(super) struct Figures(RwLock<HashMap<ObjectKey, Map<String, Value>>>);

impl Figures {
    pub fn all(&self) -> HashMap<ObjectKey, Map<String, Value>> {
        self.0.read().clone()
    }

    /// Anything but a small object clears them.
    pub fn set(&self, key: &ObjectKey, figures: Option<Value>) {
        match figures.filter(|figures| figures.to_string().len() <= MAX_BYTES) {
            Some(Value::Object(figures)) => drop(self.0.write().insert(key.clone(), figures)),
            _ if self.0.read().contains_key(key) => drop(self.0.write().remove(key)),
            _ => {}
        }
    }
}

impl Engine {
    /// Of the present version only: its own, and those of all below it.
    pub(crate) fn figures(&self, entry: &Entry) -> Option<Value> {
        let all = &self.reconciler.observations.figures.0;
        if all.read().is_empty() || self.store.get(&entry.key)?.revision != entry.revision {
            return None;
        }
        let (mut merged, mut pending) = (Map::new(), vec![entry.key.clone()]);
        while let Some(key) = pending.pop() {
            let own = all.read().get(&key).cloned();
            for (name, value) in own.unwrap_or_default() {
                // Lists are joined. Of other values, the one nearest the top stands.
                match (merged.get_mut(&name), value) {
                    (Some(Value::Array(known)), Value::Array(more)) => known.extend(more),
                    (Some(_), _) => {}
                    (None, value) => drop(merged.insert(name, value)),
                }
            }
            let children = self.store.children(&key);
            pending.extend(children.iter().rev().map(|child| child.key.clone()));
        }
        (!merged.is_empty()).then_some(merged.into())
    }
}
