//! Where a store is, and how to connect to it.

use std::path::Path;
use std::str::FromStr;
use std::time::Duration;

use sqlx::ConnectOptions;
use sqlx::postgres::{PgConnectOptions, PgPoolOptions};
use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode, SqlitePoolOptions, SqliteSynchronous};

use super::{Connection, Readers};
use crate::Error;

const CONNECT_TIME: Duration = Duration::from_secs(5);
const PREPARED_STATEMENTS: usize = 256;
const WRITER_SETTINGS: [(&str, &str); 6] = [
    // In milliseconds. A replica that is paused or cut off while it has the head's lock loses it.
    ("idle_in_transaction_session_timeout", "1500"),
    ("tcp_user_timeout", "3000"),
    // A write is answered as durable, whatever the server's default.
    ("synchronous_commit", "on"),
    // A plan that was made while the log was short is kept when it has grown.
    ("enable_seqscan", "off"),
    ("jit", "off"),
    // Each size of a group is a statement of its own, which would be planned again at its first five uses.
    ("plan_cache_mode", "force_generic_plan"),
];

/// What a URL's query may set.
pub(crate) const PARAMETERS: [&str; 12] = [
    "application_name",
    "dbname",
    "host",
    "hostaddr",
    "options",
    "password",
    "port",
    "sslcert",
    "sslkey",
    "sslmode",
    "sslrootcert",
    "user",
];

#[derive(Clone)]
pub(crate) enum Location {
    Sqlite(Box<SqliteConnectOptions>),
    Postgres(Box<PgConnectOptions>),
}

impl Location {
    /// Reads `postgres://…`, `sqlite://PATH`, or a plain path.
    pub fn parse(text: &str) -> Result<Self, Error> {
        let sqlite = match text.split_once("://") {
            // A mistyped URL must not become the name of a file, password and all.
            None if text.starts_with("postgres:") || text.starts_with("postgresql:") => {
                return Err(Error::Unsupported("postgres:".into()));
            }
            None => SqliteConnectOptions::new().filename(text),
            Some(("sqlite", _)) => SqliteConnectOptions::from_str(text)?,
            Some(("postgres" | "postgresql", _)) => {
                check_parameters(text)?;
                let options = PgConnectOptions::from_str(text)?;
                let name = options
                    .get_application_name()
                    .unwrap_or("setpoint")
                    .to_owned();
                let options = options
                    .application_name(&name)
                    .statement_cache_capacity(PREPARED_STATEMENTS)
                    .disable_statement_logging();
                return Ok(Self::Postgres(options.into()));
            }
            Some((before, _)) => {
                let scheme = before.split(|it: char| !it.is_ascii_alphanumeric()).next();
                return Err(Error::Unsupported(format!(
                    "{}://",
                    scheme.unwrap_or_default()
                )));
            }
        };
        let options = sqlite
            .busy_timeout(Duration::from_secs(10))
            .statement_cache_capacity(PREPARED_STATEMENTS)
            .row_buffer_size(1024)
            .disable_statement_logging();
        Ok(Self::Sqlite(options.into()))
    }

    /// Whether other processes may write to it.
    pub fn is_shared(&self) -> bool {
        matches!(self, Self::Postgres(_))
    }

    pub fn file(&self) -> Option<&Path> {
        match self {
            Self::Sqlite(options) => Some(options.get_filename()),
            Self::Postgres(_) => None,
        }
    }

    /// To a database that exists.
    pub async fn connect(&self) -> Result<Connection, Error> {
        Ok(match self {
            Self::Sqlite(options) => Connection::Sqlite(options.connect().await?),
            Self::Postgres(options) => {
                let connected = tokio::time::timeout(CONNECT_TIME, options.connect()).await;
                Connection::Postgres(connected.map_err(|_| Error::silent(CONNECT_TIME))??)
            }
        })
    }

    /// A commit on it is on the disk when it returns.
    pub async fn connect_writer(&self) -> Result<Connection, Error> {
        let durable = match self.clone() {
            Self::Sqlite(options) => Self::Sqlite(Box::new(
                options
                    .create_if_missing(true)
                    .page_size(8192)
                    .journal_mode(SqliteJournalMode::Wal)
                    .synchronous(SqliteSynchronous::Full),
            )),
            Self::Postgres(options) => Self::Postgres(options.options(WRITER_SETTINGS).into()),
        };
        durable.connect().await
    }

    pub fn readers(&self) -> Readers {
        let idle = Duration::from_secs(60);
        match self.clone() {
            Self::Sqlite(options) => Readers::Sqlite(
                SqlitePoolOptions::new()
                    .max_connections(4)
                    .idle_timeout(idle)
                    .test_before_acquire(false)
                    .connect_lazy_with(options.read_only(true)),
            ),
            Self::Postgres(options) => Readers::Postgres(
                PgPoolOptions::new()
                    .max_connections(6)
                    .idle_timeout(idle)
                    .acquire_timeout(CONNECT_TIME)
                    .connect_lazy_with(*options),
            ),
        }
    }
}

/// sqlx would ignore any other parameter, and log it with its value, which may be a password or a part of one.
fn check_parameters(url: &str) -> Result<(), Error> {
    let query = url.split_once('?').map_or("", |(_, query)| query);
    let is_known = |pair: &str| {
        pair.split_once('=')
            .is_some_and(|(name, _)| PARAMETERS.contains(&name))
    };
    match query.split_terminator('&').all(is_known) {
        true => Ok(()),
        false => Err(Error::UnknownParameter),
    }
}
