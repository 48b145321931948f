//! Every present object and the latest changes, in memory. Only the committer writes here.

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::sync::Arc;

use setpoint_model::{ObjectKey, Revision};
use tokio::sync::watch;

use crate::totals::Totals;
use crate::{Change, Entry};

/// What a recent change costs beyond its bodies.
const CHANGE_OVERHEAD: usize = 256;

#[derive(Default)]
pub(crate) struct Cache {
    pub head: Revision,
    pub compacted: Revision,
    pub forgotten: Revision,
    /// The head when the store was opened. Earlier changes are only in the database.
    pub opened: Revision,
    pub collections: HashMap<Arc<str>, Collection>,
    pub children: HashMap<ObjectKey, BTreeSet<ObjectKey>>,
    /// By namespace.
    totals: HashMap<String, Totals>,
    /// The resource and the cost of each recent change, oldest first.
    recent: VecDeque<(Arc<str>, usize)>,
    recent_bytes: usize,
}

pub(crate) struct Collection {
    name: Arc<str>,
    pub entries: BTreeMap<ObjectKey, Arc<Entry>>,
    /// All changes after `floor`. Each resource has its own, so a quiet one never falls behind.
    pub recent: VecDeque<Change>,
    pub floor: Revision,
    pub changed: watch::Sender<()>,
}

impl Collection {
    /// The revision of the latest change, or a later one.
    pub fn latest(&self) -> Revision {
        self.recent
            .back()
            .map_or(self.floor, |change| change.entry.revision)
    }

    pub fn after(&self, revision: Revision) -> impl Iterator<Item = &Change> {
        let first = self
            .recent
            .partition_point(|change| change.entry.revision <= revision);
        self.recent.range(first..)
    }
}

impl Cache {
    pub fn get(&self, key: &ObjectKey) -> Option<&Arc<Entry>> {
        self.collections.get(key.resource())?.entries.get(key)
    }

    /// The objects of one resource and namespace, which a key with an empty name stands for.
    pub fn listed<'a>(&'a self, range: &'a ObjectKey) -> impl Iterator<Item = &'a Arc<Entry>> {
        let stored = self.collections.get(range.resource()).into_iter();
        stored
            .flat_map(move |stored| stored.entries.range(range..))
            .take_while(|(key, _)| key.namespace() == range.namespace())
            .map(|(_, entry)| entry)
    }

    pub fn totals_of(&self, namespace: &str) -> Totals {
        self.totals.get(namespace).cloned().unwrap_or_default()
    }

    pub fn collection(&mut self, resource: &str) -> &mut Collection {
        if !self.collections.contains_key(resource) {
            let collection = Collection {
                name: resource.into(),
                entries: BTreeMap::new(),
                recent: VecDeque::new(),
                floor: self.opened,
                changed: watch::Sender::new(()),
            };
            self.collections.insert(collection.name.clone(), collection);
        }
        self.collections
            .get_mut(resource)
            .expect("it was just inserted")
    }

    /// Makes the entry the present state of its key.
    pub fn put(&mut self, entry: Arc<Entry>) {
        let entries = &mut self.collection(entry.key.resource()).entries;
        let previous = if entry.flags.gone {
            entries.remove(&entry.key)
        } else {
            entries.insert(entry.key.clone(), entry.clone())
        };
        if entry.flags.has_claims || previous.as_ref().is_some_and(|old| old.flags.has_claims) {
            let namespace = entry.key.namespace();
            let totals = self.totals.entry(namespace.into()).or_default();
            totals.replace(previous.as_deref(), &entry);
            if totals.is_empty() {
                self.totals.remove(namespace);
            }
        }
        if let Some(owner) = previous
            .as_ref()
            .and_then(|previous| previous.owner.as_ref())
            && let Some(children) = self.children.get_mut(owner)
            && children.remove(&entry.key)
            && children.is_empty()
        {
            self.children.remove(owner);
        }
        if let Some(owner) = entry.owner.as_ref().filter(|_| !entry.flags.gone) {
            self.children
                .entry(owner.clone())
                .or_default()
                .insert(entry.key.clone());
        }
    }

    pub fn apply(&mut self, change: &Change, budget: usize) {
        self.put(change.entry.clone());
        self.head = change.entry.revision;
        let versions = [Some(&change.entry), change.previous.as_ref()]
            .into_iter()
            .flatten();
        let cost = CHANGE_OVERHEAD + versions.map(|entry| entry.body.len()).sum::<usize>();
        let collection = self.collection(change.entry.key.resource());
        collection.recent.push_back(change.clone());
        let name = collection.name.clone();
        self.recent.push_back((name, cost));
        self.recent_bytes += cost;
        while self.recent_bytes > budget
            && let Some((resource, cost)) = self.recent.pop_front()
        {
            self.recent_bytes -= cost;
            let collection = self.collection(&resource);
            if let Some(evicted) = collection.recent.pop_front() {
                collection.floor = evicted.entry.revision;
            }
        }
    }
}
