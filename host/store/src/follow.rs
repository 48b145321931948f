//! Learns what other replicas wrote. A notification only says when to look: the log is the truth.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use setpoint_model::{ObjectKey, Revision};
use sqlx::postgres::PgListener;
use tokio::sync::{mpsc, oneshot};

use crate::committer::Job;
use crate::sql::{CHANNEL, Connection, Readers, Statement, sql};
use crate::store::Shared;
use crate::{Change, Entry, Error};

/// How soon a change is seen when its notification is lost.
const POLL: Duration = Duration::from_secs(1);

/// Publishes every change up to the database's head, and says whether there was any.
pub(crate) async fn catch_up(shared: &Shared, connection: &mut Connection) -> Result<bool, Error> {
    let known = shared.cache.read().head;
    let rows = connection
        .fetch(Statement::new(sql!("tail")).with(known.0))
        .await?;
    let first = rows.first().ok_or(sqlx::Error::RowNotFound)?;
    let head = Revision(first.get(0)?);
    let count = if first.get::<Option<i64>>(3)?.is_some() {
        rows.len()
    } else {
        0
    };
    if head.0 - known.0 != count as i64 {
        shared.adrift.send_replace(true);
        return Err(Error::Adrift);
    }
    let mut changes = Vec::with_capacity(count);
    let mut latest = HashMap::<ObjectKey, Arc<Entry>>::new();
    for row in &rows[..count] {
        let mut entry = Entry::from_row(row, 3)?;
        let previous = latest.get(&entry.key).cloned();
        let previous = previous.or_else(|| shared.cache.read().get(&entry.key).cloned());
        let previous = previous.filter(|previous| !previous.flags.gone);
        entry.succeed(previous.as_deref());
        let entry = Arc::new(entry);
        latest.insert(entry.key.clone(), entry.clone());
        changes.push(Change { entry, previous });
    }
    shared.publish(&changes, &vec![None; count]);
    let mut cache = shared.cache.write();
    cache.compacted = cache.compacted.max(Revision(first.get(1)?));
    cache.forgotten = cache.forgotten.max(Revision(first.get(2)?));
    Ok(count > 0)
}

/// Has the committer catch up whenever there may be news, until the store closes.
pub(crate) async fn listen(shared: Arc<Shared>, readers: Readers, jobs: mpsc::WeakSender<Job>) {
    let Readers::Postgres(pool) = readers else {
        return;
    };
    let mut listener = None;
    while !pool.is_closed() {
        if listener.is_none() {
            listener = subscribe(&pool).await.ok();
        }
        let news = async {
            match &mut listener {
                Some(listening) => await_news(&shared, listening).await,
                None => std::future::pending().await,
            }
        };
        if let Ok(false) = tokio::time::timeout(POLL, news).await {
            listener = None;
        }
        let (Some(jobs), (reply, answer)) = (jobs.upgrade(), oneshot::channel()) else {
            return;
        };
        if jobs.send(Job::CatchUp(reply)).await.is_err() {
            return;
        }
        drop(jobs);
        if let Ok(Err(error)) = answer.await {
            tracing::debug!("cannot read the log: {error}");
            tokio::time::sleep(POLL / 10).await;
        }
    }
}

async fn subscribe(pool: &sqlx::PgPool) -> sqlx::Result<PgListener> {
    let mut listener = PgListener::connect_with(pool).await?;
    listener.listen(CHANNEL).await?;
    Ok(listener)
}

/// False when the connection is lost.
async fn await_news(shared: &Shared, listener: &mut PgListener) -> bool {
    while let Ok(Some(notice)) = listener.try_recv().await {
        let revision = notice.payload().parse().map(Revision);
        if revision.is_ok_and(|revision| revision > shared.cache.read().head) {
            return true;
        }
    }
    false
}
