//! Which Services name each Disk and env group, so that a page of those reads no other Service.

use std::collections::{BTreeSet, HashMap};

use serde::Deserialize;
use setpoint_model::ObjectKey;
use setpoint_store::Entry;

use crate::call::Sort;

#[derive(Default)]
pub struct Users {
    named_by: HashMap<ObjectKey, Vec<ObjectKey>>,
    users_of: HashMap<ObjectKey, BTreeSet<String>>,
}

/// The Disk and the groups in a Service's spec.
pub fn named_by(service: &Entry) -> Vec<ObjectKey> {
    #[derive(Default, Deserialize)]
    #[serde(default, rename_all = "camelCase")]
    struct Spec {
        disk: Option<paas_kinds::DiskMount>,
        env_groups: Vec<String>,
    }
    let words = ["\"disk\":", "\"envGroups\":"];
    let is_gone = service.flags.deleting || service.flags.gone;
    if is_gone || !words.iter().any(|word| service.json().contains(word)) {
        return Vec::new();
    }
    let (spec, namespace): (Spec, _) =
        (service.spec().unwrap_or_default(), service.key.namespace());
    let disk = spec.disk.map(|disk| Sort::DISK.key(namespace, &disk.name));
    let groups = (spec.env_groups.iter()).map(|name| Sort::GROUP.key(namespace, name));
    groups.chain(disk).collect()
}

impl Users {
    pub fn note(&mut self, service: &Entry) {
        let name = service.key.name();
        for key in self.named_by.remove(&service.key).unwrap_or_default() {
            if let Some(users) = self.users_of.get_mut(&key)
                && users.remove(name)
                && users.is_empty()
            {
                self.users_of.remove(&key);
            }
        }
        let named = named_by(service);
        for key in &named {
            let users = self.users_of.entry(key.clone()).or_default();
            users.insert(name.into());
        }
        if !named.is_empty() {
            self.named_by.insert(service.key.clone(), named);
        }
    }

    pub fn of(&self, key: &ObjectKey) -> impl Iterator<Item = ObjectKey> {
        let names = self.users_of.get(key).into_iter().flatten();
        names.map(|name| Sort::SERVICE.key(key.namespace(), name))
    }
}

/// The same from the store itself, for a write, which must not miss one.
pub fn scan(store: &setpoint_store::Store, key: &ObjectKey) -> Vec<std::sync::Arc<Entry>> {
    let mut services = Sort::SERVICE.all(store, key.namespace());
    services
        .retain(|service| service.json().contains(key.name()) && named_by(service).contains(key));
    services
}
