//! The one writer. It commits whatever is waiting as a group, with one sync, and only then answers.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Instant;

use jiff::Timestamp;
use setpoint_model::{ObjectKey, Revision};
use setpoint_telemetry::METRICS;
use sqlx::{Connection, QueryBuilder, SqliteConnection};
use tokio::sync::{mpsc, oneshot};

use crate::cache::Cache;
use crate::compaction::Compactor;
use crate::database::sql;
use crate::store::Shared;
use crate::{Change, Entry, Error, Guard, Receipt, Transaction};

pub(crate) const MAX_GROUP: usize = 256;
/// Each count of rows is a prepared statement of its own.
const ROWS_PER_STATEMENT: usize = 64;

pub(crate) type Reply<T> = oneshot::Sender<Result<T, Error>>;

pub(crate) enum Job {
    Commit(Transaction, Reply<Vec<Arc<Entry>>>),
    Compact(Revision, Reply<()>),
    SetCursor(String, Option<Revision>, Reply<()>),
    Close(Reply<()>),
}

pub(crate) async fn run(
    shared: Arc<Shared>,
    mut connection: SqliteConnection,
    mut jobs: mpsc::Receiver<Job>,
) {
    let mut compactor = Compactor::default();
    let mut waiting = Vec::new();
    let mut closers = Vec::new();
    while jobs.recv_many(&mut waiting, MAX_GROUP).await > 0 {
        let mut commits = Vec::with_capacity(waiting.len());
        for job in waiting.drain(..) {
            match job {
                Job::Commit(transaction, reply) => commits.push((transaction, reply)),
                Job::Compact(upto, reply) => {
                    _ = reply.send(Compactor::compact(&shared, &mut connection, upto).await)
                }
                Job::SetCursor(name, revision, reply) => {
                    _ = reply.send(set_cursor(&mut connection, name, revision).await)
                }
                Job::Close(reply) => {
                    jobs.close();
                    closers.push(reply);
                }
            }
        }
        commit(&shared, &mut connection, commits).await;
        if let Err(error) = compactor.run_if_due(&shared, &mut connection).await {
            tracing::warn!("compaction will be tried again: {error}");
        }
    }
    let closed = connection.close().await.map_err(Error::from);
    for reply in closers {
        _ = reply.send(closed.clone());
    }
}

async fn set_cursor(
    connection: &mut SqliteConnection,
    name: String,
    revision: Option<Revision>,
) -> Result<(), Error> {
    let query = match revision {
        Some(revision) => sqlx::query(sql!("put_cursor")).bind(name).bind(revision.0),
        None => sqlx::query(sql!("drop_cursor")).bind(name),
    };
    query.execute(connection).await?;
    Ok(())
}

async fn commit(
    shared: &Shared,
    connection: &mut SqliteConnection,
    commits: Vec<(Transaction, Reply<Vec<Arc<Entry>>>)>,
) {
    let mut group = Group::new(shared.cache.read().head);
    let mut answers = Vec::with_capacity(commits.len());
    for (transaction, reply) in commits {
        answers.push((group.add(&shared.cache.read(), transaction), reply));
    }
    let started = Instant::now();
    let written = group.write(connection).await;
    if !group.changes.is_empty() {
        let result = written.as_ref().map_or_else(Error::word, |()| "ok");
        METRICS.commit(result, group.changes.len(), started.elapsed());
    }
    if written.is_ok() {
        shared.publish(&group.changes, &group.traces);
    }
    // A conflict is answered only now, so that its retry reads what it conflicted with.
    for (answer, reply) in answers {
        _ = reply.send(written.clone().and(answer));
    }
}

/// The transactions that share one sync.
struct Group {
    base: Revision,
    at: Timestamp,
    changes: Vec<Change>,
    audits: Vec<String>,
    traces: Vec<Option<Arc<str>>>,
    released: Vec<Revision>,
    receipts: Vec<Receipt>,
    pending: HashMap<ObjectKey, Arc<Entry>>,
    resources: HashSet<String>,
}

impl Group {
    fn new(base: Revision) -> Self {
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

    fn holds(&self, cache: &Cache, guard: &Guard) -> bool {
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
            Guard::Childless(key) => {
                !cache.children.contains_key(key)
                    && self
                        .pending
                        .values()
                        .all(|entry| entry.owner.as_ref() != Some(key))
            }
        }
    }

    fn add(&mut self, cache: &Cache, transaction: Transaction) -> Result<Vec<Arc<Entry>>, Error> {
        let Transaction {
            guards,
            mutations,
            receipt,
            trace,
        } = transaction;
        if !guards.iter().all(|guard| self.holds(cache, guard))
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
            self.pending.insert(mutation.key, entry.clone());
            self.audits.push(mutation.audit);
            self.traces.push(trace.clone());
            entries.push(entry.clone());
            self.changes.push(Change { entry, previous });
        }
        self.receipts.extend(receipt.map(|mut receipt| {
            receipt.body = receipt
                .body
                .or_else(|| entries.first().map(|entry| entry.body.clone()));
            receipt
        }));
        Ok(entries)
    }

    async fn write(&mut self, connection: &mut SqliteConnection) -> Result<(), Error> {
        if self.changes.is_empty() && self.receipts.is_empty() {
            return Ok(());
        }
        let (head, at) = (self.head(), self.at.as_millisecond());
        let mut transaction = connection.begin().await?;
        let advance = sqlx::query(sql!("advance")).bind(self.base.0).bind(head.0);
        if advance.execute(&mut *transaction).await?.rows_affected() != 1 {
            return Err(Error::Foreign);
        }
        let mut audits = std::mem::take(&mut self.audits).into_iter();
        for changes in self.changes.chunks(ROWS_PER_STATEMENT) {
            let mut append = QueryBuilder::new(sql!("append"));
            append.push_values(
                changes.iter().zip(&mut audits),
                |mut row, (Change { entry, previous }, audit)| {
                    row.push_bind(entry.revision.0)
                        .push_bind(entry.key.as_str())
                        .push_bind(previous.as_ref().map(|previous| previous.revision.0))
                        .push_bind(entry.flags.gone.then_some(entry.revision.0))
                        .push_bind(entry.flags.to_bits())
                        .push_bind(entry.owner.as_ref().map(ObjectKey::as_str))
                        .push_bind(at)
                        .push_bind(audit)
                        .push_bind(entry.sealed.as_deref())
                        .push_bind(&entry.body[..]);
                },
            );
            append.build().execute(&mut *transaction).await?;
        }
        for revisions in self.released.chunks(ROWS_PER_STATEMENT) {
            let mut release = QueryBuilder::new(sql!("release"));
            release.push_bind(head.0).push(" WHERE revision IN (");
            let mut list = release.separated(", ");
            for revision in revisions {
                list.push_bind(revision.0);
            }
            release.push(")").build().execute(&mut *transaction).await?;
        }
        for Receipt { key, note, body } in &self.receipts {
            let put = sqlx::query(sql!("put_receipt"))
                .bind(key)
                .bind(at)
                .bind(note);
            put.bind(body.as_deref().unwrap_or_default())
                .execute(&mut *transaction)
                .await?;
        }
        Ok(transaction.commit().await?)
    }
}
