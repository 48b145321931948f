//! Leases, which only replicas write.

use jiff::Timestamp;
use serde_json::{Map, json};
use setpoint_model::kinds::{API_VERSION, LeaseSpec};
use setpoint_model::{Metadata, Object, ObjectKey, generate_uid, whole_seconds};
use setpoint_store::Entry;

use super::{Action, Stage};

impl Stage<'_> {
    /// Commits only if the Lease is still `old`. No policy judges it.
    pub fn grant_lease(&mut self, key: &ObjectKey, old: Option<&Entry>, spec: &LeaseSpec) {
        let first = || Metadata {
            name: key.name().into(),
            uid: generate_uid(),
            creation_timestamp: Some(whole_seconds(Timestamp::now())),
            ..Metadata::default()
        };
        let mut object = Object {
            api_version: API_VERSION.into(),
            kind: "Lease".into(),
            metadata: old.map_or_else(first, |old| old.metadata().clone()),
            content: Map::from_iter([("spec".into(), json!(spec))]),
            status: None,
        };
        object.metadata.generation = object.metadata.generation.next();
        let action = old.map_or(Action::Created, |_| Action::Updated);
        let mut change = self.change(key, old, &mut object, action);
        change.flags.new_generation = true;
        self.push(change, &object, action, &[]);
    }
}
