//! Checks each transaction against the store and those before it, and writes them all as one.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use bytes::Bytes;
use jiff::Timestamp;
use setpoint_model::{ObjectKey, Revision};

use crate::cache::Cache;
use crate::sql::{Script, Statement, sql};
use crate::{Change, Entry, Error, Guard, Mutation, Receipt, Transaction};

/// Well under SQLite's limit on the values of one statement.
const ROWS_PER_STATEMENT: usize = 256;

/// The transactions that share one sync.
pub(crate) struct Group<'t> {
    base: Revision,
    at: Timestamp,
    pub changes: Vec<Change>,
    audits: Vec<&'t str>,
    pub traces: Vec<Option<Arc<str>>>,
    released: Vec<Revision>,
    /// Each with its body.
    receipts: Vec<(&'t Receipt, Bytes)>,
    pending: HashMap<ObjectKey, Arc<Entry>>,
    resources: HashSet<String>,
}

impl<'t> Group<'t> {
    pub fn new(base: Revision) -> Self {
        let now = Timestamp::now();
        Self {
            base,
            at: Timestamp::from_millisecond(now.as_millisecond()).unwrap_or(now),
            changes: Vec::new(),
            audits: Vec::new(),
            traces: Vec::new(),
            released: Vec::new(),
            receipts: Vec::new(),
            pending: HashMap::new(),
            resources: HashSet::new(),
        }
    }

    fn head(&self) -> Revision {
        self.changes
            .last()
            .map_or(self.base, |change| change.entry.revision)
    }

    fn present<'a>(&'a self, cache: &'a Cache, key: &ObjectKey) -> Option<&'a Arc<Entry>> {
        self.pending
            .get(key)
            .or_else(|| cache.get(key))
            .filter(|entry| !entry.flags.gone)
    }

    fn is_at(&self, cache: &Cache, key: &ObjectKey, revision: Option<Revision>) -> bool {
        self.present(cache, key).map(|entry| entry.revision) == revision
    }

    fn holds(&self, cache: &Cache, guard: &Guard, mutations: &[Mutation]) -> bool {
        match guard {
            Guard::At(key, revision) => self.is_at(cache, key, *revision),
            Guard::Quiet(resource, since) => {
                let stored = cache.collections.get(resource);
                !self.resources.contains(&**resource)
                    && stored.is_none_or(|stored| stored.latest() <= *since)
            }
            Guard::Listed {
                range,
                count,
                since,
                specs_only,
            } => {
                let is_inside =
                    |entry: &&Arc<Entry>| entry.key.as_str().starts_with(range.as_str());
                let mut pending = self
                    .changes
                    .iter()
                    .map(|change| &change.entry)
                    .filter(is_inside);
                let is_changing = self.resources.contains(range.resource())
                    && pending.any(|entry| !specs_only || entry.flags.changes_spec());
                let unchanged = cache.listed(range).try_fold(0, |seen, entry| {
                    let began = entry.history.last().filter(|_| *specs_only);
                    (began.unwrap_or(&entry.revision) <= since).then_some(seen + 1)
                });
                !is_changing && unchanged == Some(*count)
            }
            Guard::Within {
                namespace,
                name,
                limit,
            } => {
                let mut totals = cache.totals_of(namespace);
                for Change { entry, previous } in &self.changes {
                    if entry.key.namespace() == namespace {
                        totals.replace(previous.as_deref(), entry);
                    }
                }
                totals.stage(namespace, mutations, |key| {
                    self.present(cache, key).cloned()
                });
                totals.get(name) <= *limit
            }
            Guard::Childless(key) => {
                !cache.children.contains_key(key)
                    && self
                        .pending
                        .values()
                        .all(|entry| entry.owner.as_ref() != Some(key))
            }
        }
    }

    pub fn add(
        &mut self,
        cache: &Cache,
        transaction: &'t Transaction,
    ) -> Result<Vec<Arc<Entry>>, Error> {
        let Transaction {
            guards,
            mutations,
            receipt,
            trace,
        } = transaction;
        if !guards
            .iter()
            .all(|guard| self.holds(cache, guard, mutations))
            || !mutations.iter().enumerate().all(|(index, mutation)| {
                self.is_at(cache, &mutation.key, mutation.replaces)
                    || mutations[..index]
                        .iter()
                        .any(|earlier| earlier.key == mutation.key)
            })
        {
            return Err(Error::Conflict);
        }
        let mut entries = Vec::with_capacity(mutations.len());
        for mutation in mutations {
            let previous = self.present(cache, &mutation.key).cloned();
            let mut entry = mutation.entry(self.head().next(), self.at);
            self.released.extend(entry.succeed(previous.as_deref()));
            let entry = Arc::new(entry);
            if !self.resources.contains(entry.key.resource()) {
                self.resources.insert(entry.key.resource().into());
            }
            self.pending.insert(mutation.key.clone(), entry.clone());
            self.audits.push(&mutation.audit);
            self.traces.push(trace.clone());
            entries.push(entry.clone());
            self.changes.push(Change { entry, previous });
        }
        self.receipts.extend(receipt.iter().map(|receipt| {
            let first = entries.first().map(|entry| &entry.body);
            (
                receipt,
                receipt.body.as_ref().or(first).cloned().unwrap_or_default(),
            )
        }));
        Ok(entries)
    }

    pub fn is_empty(&self) -> bool {
        self.changes.is_empty() && self.receipts.is_empty()
    }

    pub fn script(&self) -> Script<'_> {
        let (head, at) = (self.head(), self.at.as_millisecond());
        let mut script = Script::new(
            Statement::new(sql!("advance"))
                .with(self.base.0)
                .with(head.0),
        );
        // A row that this group both writes and releases is written so.
        let (own, older): (HashSet<_>, HashSet<_>) = self
            .released
            .iter()
            .partition(|revision| **revision > self.base);
        let audits = self.audits.chunks(ROWS_PER_STATEMENT);
        for (changes, audits) in self.changes.chunks(ROWS_PER_STATEMENT).zip(audits) {
            let append = script.then(sql!("append"));
            for (index, (Change { entry, previous }, audit)) in
                changes.iter().zip(audits).enumerate()
            {
                let released = match entry.flags.gone {
                    true => Some(entry.revision.0),
                    false => own.contains::<Revision>(&entry.revision).then_some(head.0),
                };
                (append.extend(if index == 0 { "" } else { "," }))
                    .extend(sql!("append_row"))
                    .bind(entry.revision.0)
                    .bind(entry.key.as_str())
                    .bind(previous.as_ref().map(|previous| previous.revision.0))
                    .bind(released)
                    .bind(entry.flags.to_bits())
                    .bind(entry.owner.as_ref().map(ObjectKey::as_str))
                    .bind(at)
                    .bind(*audit)
                    .bind(entry.sealed.as_deref())
                    .bind(&entry.body[..]);
            }
        }
        for revisions in Vec::<Revision>::from_iter(older).chunks(ROWS_PER_STATEMENT) {
            let release = script.then(sql!("release")).bind(head.0);
            // With repeats up to a power of two, so that few texts have to be prepared.
            let padded = revisions
                .iter()
                .cycle()
                .take(revisions.len().next_power_of_two());
            for (index, revision) in padded.enumerate() {
                release
                    .extend(if index == 0 { "(?" } else { ",?" })
                    .bind(revision.0);
            }
            release.extend(")");
        }
        for (Receipt { key, note, .. }, body) in &self.receipts {
            (script.then(sql!("put_receipt")))
                .bind(&**key)
                .bind(at)
                .bind(&**note)
                .bind(&body[..]);
        }
        script
    }
}
