//! Opening the database, and operations on it as a whole.

use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use futures::TryStreamExt;
use jiff::Timestamp;
use setpoint_model::Revision;
use sqlx::migrate::{Migration, MigrationType, Migrator};
use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode, SqliteSynchronous};
use sqlx::{ConnectOptions, Connection, SqlSafeStr, SqliteConnection};

use crate::cache::Cache;
use crate::{Entry, Error};

/// The text of `queries/NAME.sql`.
macro_rules! sql {
    ($name:literal) => {
        include_str!(concat!("../queries/", $name, ".sql"))
    };
}
pub(crate) use sql;

const MIGRATIONS: &[(&str, &str)] = &[("log", include_str!("../migrations/0001_log.sql"))];

/// Reads `sqlite://PATH`, or a plain path.
pub(crate) fn options(location: &str) -> Result<SqliteConnectOptions, Error> {
    let options = match location.split_once("://") {
        None => SqliteConnectOptions::new().filename(location),
        Some(("sqlite", _)) => SqliteConnectOptions::from_str(location)?,
        Some((scheme, _)) => return Err(Error::Unsupported(format!("{scheme}://"))),
    };
    Ok(options
        .busy_timeout(Duration::from_secs(10))
        .disable_statement_logging())
}

/// The one connection that writes. A commit on it is on the disk when it returns.
pub(crate) async fn connect_writer(
    options: &SqliteConnectOptions,
) -> Result<SqliteConnection, Error> {
    let mut connection = options
        .clone()
        .create_if_missing(true)
        .page_size(8192)
        .journal_mode(SqliteJournalMode::Wal)
        .synchronous(SqliteSynchronous::Full)
        .statement_cache_capacity(96)
        .row_buffer_size(1024)
        .connect()
        .await?;
    let migrations = MIGRATIONS.iter().zip(1..).map(|((name, text), version)| {
        Migration::new(
            version,
            (*name).into(),
            MigrationType::Simple,
            text.into_sql_str(),
            false,
        )
    });
    Migrator::with_migrations(migrations.collect())
        .run(&mut connection)
        .await?;
    Ok(connection)
}

pub(crate) async fn load(connection: &mut SqliteConnection) -> Result<Cache, Error> {
    let (head, compacted, forgotten) = sqlx::query_as(sql!("head"))
        .fetch_one(&mut *connection)
        .await?;
    let mut cache = Cache::default();
    cache.head = Revision(head);
    cache.opened = cache.head;
    cache.compacted = Revision(compacted);
    cache.forgotten = Revision(forgotten);
    let mut rows = sqlx::query(sql!("load")).fetch(connection);
    while let Some(row) = rows.try_next().await? {
        let mut entry = Entry::from_row(&row, 0)?;
        entry.succeed(cache.get(&entry.key).map(AsRef::as_ref));
        cache.put(Arc::new(entry));
    }
    Ok(cache)
}

/// The file that a store's location names.
pub fn database_file(location: &str) -> Result<PathBuf, Error> {
    Ok(options(location)?.get_filename().to_owned())
}

/// Writes one consistent copy of the database to a new file. A server may be writing meanwhile.
pub async fn copy_database(location: &str, to: &Path) -> Result<(), Error> {
    let mut connection = options(location)?.connect().await?;
    sqlx::query(sql!("copy"))
        .bind(to.to_string_lossy())
        .execute(&mut connection)
        .await?;
    Ok(connection.close().await?)
}

/// Moves a restored database past every revision that its original can have issued, and makes all
/// of those too old to resume from. No store commits once a microsecond, so the clock gives such a
/// revision, and it stays exact as a JSON number.
pub async fn begin_epoch(location: &str) -> Result<Revision, Error> {
    let mut connection = connect_writer(&options(location)?).await?;
    let (head, _, _): (i64, i64, i64) = sqlx::query_as(sql!("head"))
        .fetch_one(&mut connection)
        .await?;
    let revision = Timestamp::now().as_microsecond().max(head + (1 << 40));
    sqlx::query(sql!("begin_epoch"))
        .bind(revision)
        .execute(&mut connection)
        .await?;
    connection.close().await?;
    Ok(Revision(revision))
}
