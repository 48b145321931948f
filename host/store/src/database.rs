//! Operations on a database as a whole.

use std::path::PathBuf;
use std::sync::Arc;

use futures::TryStreamExt;
use jiff::Timestamp;
use setpoint_model::Revision;

use crate::cache::Cache;
use crate::sql::{Connection, Location, Statement, sql};
use crate::{Entry, Error};

pub(crate) async fn load(connection: &mut Connection) -> Result<Cache, Error> {
    connection.begin_snapshot().await?;
    let head = connection.row(Statement::new(sql!("head"))).await?;
    let mut cache = Cache::default();
    cache.head = Revision(head.get(0)?);
    cache.opened = cache.head;
    cache.compacted = Revision(head.get(1)?);
    cache.forgotten = Revision(head.get(2)?);
    let mut rows = connection.rows(Statement::new(sql!("load")));
    while let Some(row) = rows.try_next().await? {
        let mut entry = Entry::from_row(&row, 0)?;
        entry.succeed(cache.get(&entry.key).map(AsRef::as_ref));
        cache.put(Arc::new(entry));
    }
    drop(rows);
    connection.run("COMMIT").await?;
    Ok(cache)
}

/// The file that a store's location names. None for PostgreSQL.
pub fn database_file(location: &str) -> Result<Option<PathBuf>, Error> {
    Ok(Location::parse(location)?.file().map(Into::into))
}

/// Moves a restored database past every revision that its original can have issued, and makes all
/// of those too old to resume from. No store commits once a microsecond, so the clock gives such a
/// revision, and it stays exact as a JSON number.
pub async fn begin_epoch(location: &str) -> Result<Revision, Error> {
    let mut connection = Location::parse(location)?.connect_writer().await?;
    connection.migrate().await?;
    let head: i64 = connection.row(Statement::new(sql!("head"))).await?.get(0)?;
    let revision = Timestamp::now().as_microsecond().max(head + (1 << 40));
    connection
        .execute(Statement::new(sql!("begin_epoch")).with(revision))
        .await?;
    connection.close().await?;
    Ok(Revision(revision))
}
