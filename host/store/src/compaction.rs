//! Keeps the database from growing without end. It runs between commits, a little at a time.

use std::time::{Duration, Instant};

use jiff::Timestamp;
use setpoint_model::Revision;

use crate::Error;
use crate::sql::{Connection, Script, Statement, sql};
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
        connection: &mut Connection,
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
        connection: &mut Connection,
        upto: Revision,
    ) -> Result<(), Error> {
        // Announced first: a reader looks at this after its query, and so knows that no row was missing.
        let upto = {
            let mut cache = shared.cache.write();
            cache.compacted = upto.clamp(cache.compacted, cache.head);
            cache.compacted
        };
        let mut script = Script::new(
            Statement::new(sql!("set_compacted"))
                .with(upto.0)
                .with(upto.0),
        );
        script.then(sql!("keep_events")).bind(upto.0);
        script.then(sql!("compact")).bind(upto.0);
        script.commit(connection, false).await
    }
}

async fn expire(shared: &Shared, connection: &mut Connection) -> Result<(), Error> {
    let retention = shared.retention;
    let before = |age: Duration| Timestamp::now().as_millisecond() - age.as_millis() as i64;
    connection
        .execute(Statement::new(sql!("expire_receipts")).with(before(retention.receipt_age)))
        .await?;
    let expired = Statement::new(sql!("expired_events"))
        .with(before(retention.event_age))
        .with(2 * STEP);
    let Some(upto) = connection.row(expired).await?.get::<Option<i64>>(0)? else {
        return Ok(());
    };
    {
        let mut cache = shared.cache.write();
        cache.forgotten = cache.forgotten.max(Revision(upto));
    }
    let mut script = Script::new(Statement::new(sql!("set_forgotten")).with(upto).with(upto));
    script.then(sql!("forget")).bind(upto);
    script.commit(connection, false).await
}
