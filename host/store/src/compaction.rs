//! Keeps the database from growing without end. It runs between commits, a little at a time.

use std::time::{Duration, Instant};

use jiff::Timestamp;
use setpoint_model::Revision;
use sqlx::{Connection, SqliteConnection};

use crate::Error;
use crate::database::sql;
use crate::store::Shared;

/// The most revisions that one step compacts, which bounds how long a writer waits for it.
const STEP: i64 = 1000;
const EXPIRY_INTERVAL: Duration = Duration::from_secs(600);

/// How much of the past is kept.
#[derive(Clone, Copy, Debug)]
pub struct Retention {
    /// A watch can resume from at least this many revisions back.
    pub revisions: u32,
    /// Events are kept at least this long.
    pub event_age: Duration,
    /// How long an idempotency key is remembered.
    pub receipt_age: Duration,
    /// How much memory holds the latest changes. A watcher that falls behind them is too slow.
    pub recent_bytes: usize,
}

impl Default for Retention {
    fn default() -> Self {
        Self {
            revisions: 100_000,
            event_age: Duration::from_hours(90 * 24),
            receipt_age: Duration::from_hours(24),
            recent_bytes: 16 << 20,
        }
    }
}

#[derive(Default)]
pub(crate) struct Compactor {
    expired_at: Option<Instant>,
}

impl Compactor {
    pub async fn run_if_due(
        &mut self,
        shared: &Shared,
        connection: &mut SqliteConnection,
    ) -> Result<(), Error> {
        let kept = i64::from(shared.retention.revisions);
        let (head, compacted) = {
            let cache = shared.cache.read();
            (cache.head, cache.compacted)
        };
        let step = (kept / 10).clamp(1, STEP);
        let overdue = head.0 - kept - compacted.0;
        if overdue >= step {
            Self::compact(
                shared,
                connection,
                Revision(compacted.0 + overdue.min(STEP)),
            )
            .await?;
        }
        if overdue >= step
            || self
                .expired_at
                .is_none_or(|at| at.elapsed() > EXPIRY_INTERVAL)
        {
            self.expired_at = Some(Instant::now());
            expire(shared, connection).await?;
        }
        Ok(())
    }

    /// Drops the content that only a watch from before `upto` could need. Its events stay.
    pub async fn compact(
        shared: &Shared,
        connection: &mut SqliteConnection,
        upto: Revision,
    ) -> Result<(), Error> {
        // Announced first: a reader looks at this after its query, and so knows that no row was missing.
        let upto = {
            let mut cache = shared.cache.write();
            cache.compacted = upto.clamp(cache.compacted, cache.head);
            cache.compacted
        };
        let mut transaction = connection.begin().await?;
        for statement in [sql!("set_compacted"), sql!("keep_events"), sql!("compact")] {
            sqlx::query(statement)
                .bind(upto.0)
                .execute(&mut *transaction)
                .await?;
        }
        Ok(transaction.commit().await?)
    }
}

async fn expire(shared: &Shared, connection: &mut SqliteConnection) -> Result<(), Error> {
    let retention = shared.retention;
    let before = |age: Duration| Timestamp::now().as_millisecond() - age.as_millis() as i64;
    sqlx::query(sql!("expire_receipts"))
        .bind(before(retention.receipt_age))
        .execute(&mut *connection)
        .await?;
    let expired = sqlx::query_scalar(sql!("expired_events"))
        .bind(before(retention.event_age))
        .bind(2 * STEP);
    let Some(upto) = expired.fetch_one(&mut *connection).await? else {
        return Ok(());
    };
    {
        let mut cache = shared.cache.write();
        cache.forgotten = cache.forgotten.max(Revision(upto));
    }
    let mut transaction = connection.begin().await?;
    for statement in [sql!("set_forgotten"), sql!("forget")] {
        sqlx::query(statement)
            .bind(upto)
            .execute(&mut *transaction)
            .await?;
    }
    Ok(transaction.commit().await?)
}
