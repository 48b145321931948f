//! Which object each external id belongs to. The store has the truth; this finds it without a scan.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use setpoint_model::ObjectKey;
use setpoint_store::{Entry, Range, Store};

use super::external::External;

/// By resource, each read from the store when it is first asked for, and then by id.
#[derive(Default)]
pub(in crate::reconcile) struct Claims(Mutex<HashMap<String, HashMap<String, Vec<Holder>>>>);

/// Counts while its claim is held, and after that while its object has the id in the store.
struct Holder(ObjectKey, Weak<()>);

/// Keeps an id for an object until that is committed.
pub(in crate::reconcile) struct Claim(
    #[expect(dead_code, reason = "it is held, not read")] Arc<()>,
);

impl Claims {
    /// The other objects of the kind that have this id.
    pub fn rivals(&self, store: &Store, key: &ObjectKey, id: &str) -> Vec<ObjectKey> {
        self.with_holders(store, key, id, |holders| {
            let others = holders.iter().filter(|Holder(other, _)| other != key);
            others.map(|Holder(other, _)| other.clone()).collect()
        })
    }

    /// Fails with the object that has the id.
    pub fn claim(&self, store: &Store, key: &ObjectKey, id: &str) -> Result<Claim, ObjectKey> {
        self.with_holders(store, key, id, |holders| {
            match holders.iter().find(|Holder(other, _)| other != key) {
                Some(Holder(rival, _)) => Err(rival.clone()),
                None => Ok(hold(holders, key)),
            }
        })
    }

    /// For the object that made the resource, which an import that came first has to yield to.
    pub fn insist(&self, store: &Store, key: &ObjectKey, id: &str) -> Claim {
        self.with_holders(store, key, id, |holders| hold(holders, key))
    }

    pub fn release(&self, store: &Store, key: &ObjectKey, id: &str) {
        self.with_holders(store, key, id, |holders| {
            holders.retain(|Holder(holder, _)| holder != key)
        });
    }

    /// Learns of an id that another replica may have stored.
    pub fn note(&self, entry: &Entry) {
        let mut resources = self.0.lock();
        let Some(ids) = resources.get_mut(entry.key.resource()) else {
            return;
        };
        let Some(id) = id_of(entry) else { return };
        let mut holders = ids.remove(&id).unwrap_or_default();
        if entry.flags.gone {
            holders.retain(|Holder(holder, _)| *holder != entry.key);
        } else if holders.iter().all(|Holder(holder, _)| *holder != entry.key) {
            holders.push(Holder(entry.key.clone(), Weak::new()));
        }
        if !holders.is_empty() {
            ids.insert(id, holders);
        }
    }

    fn with_holders<T>(
        &self,
        store: &Store,
        key: &ObjectKey,
        id: &str,
        then: impl FnOnce(&mut Vec<Holder>) -> T,
    ) -> T {
        let mut resources = self.0.lock();
        let ids = resources
            .entry(key.resource().into())
            .or_insert_with_key(|resource| load(store, resource));
        let mut holders = ids.remove(id).unwrap_or_default();
        holders.retain(|Holder(holder, claim)| {
            let stored = || store.get(holder).and_then(|entry| id_of(&entry));
            claim.strong_count() > 0 || stored().as_deref() == Some(id)
        });
        let answer = then(&mut holders);
        if !holders.is_empty() {
            ids.insert(id.into(), holders);
        }
        answer
    }
}

fn hold(holders: &mut Vec<Holder>, key: &ObjectKey) -> Claim {
    let claim = Arc::new(());
    holders.retain(|Holder(holder, _)| holder != key);
    holders.push(Holder(key.clone(), Arc::downgrade(&claim)));
    Claim(claim)
}

fn load(store: &Store, resource: &str) -> HashMap<String, Vec<Holder>> {
    let namespace = None;
    let mut ids = HashMap::<_, Vec<_>>::new();
    for entry in store
        .list(Range {
            resource,
            namespace,
        })
        .1
    {
        if let Some(id) = id_of(&entry) {
            let holder = Holder(entry.key.clone(), Weak::new());
            ids.entry(id).or_default().push(holder);
        }
    }
    ids
}

fn id_of(entry: &Entry) -> Option<String> {
    External::of(&entry.object())?.id
}
