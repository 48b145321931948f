//! The one writer. It commits whatever is waiting as a group, with one sync, and only then answers.

use std::sync::Arc;
use std::time::Instant;

use setpoint_model::Revision;
use setpoint_telemetry::METRICS;
use sqlx::{Connection, SqliteConnection};
use tokio::sync::{mpsc, oneshot};

use crate::compaction::Compactor;
use crate::database::sql;
use crate::group::Group;
use crate::store::Shared;
use crate::{Entry, Error, Transaction};

pub(crate) const MAX_GROUP: usize = 256;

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
