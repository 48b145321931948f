//! What can go wrong in the store.

use std::sync::Arc;

use setpoint_model::Revision;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error("what the write was based on has changed")]
    Conflict,
    #[error(
        "revision {asked} is no longer kept, and the oldest is {oldest}: list again, and go on from that list's resourceVersion"
    )]
    Compacted { asked: Revision, oldest: Revision },
    #[error(
        "revision {asked} is not from this store, whose newest is {head}: list again, and go on from that list's resourceVersion"
    )]
    Unissued { asked: Revision, head: Revision },
    #[error(
        "the disk that holds the store is full, and nothing was written: free some space, then try again"
    )]
    Full,
    #[error("another program has written to the store: run one server on it")]
    Foreign,
    #[error("the store is closed, because the server is stopping")]
    Closed,
    #[error(
        "cannot use {0:?} as a store: give sqlite://PATH, or leave it out for SQLite in the data folder"
    )]
    Unsupported(String),
    #[error("the store failed: {0}")]
    Failed(Arc<dyn std::error::Error + Send + Sync>),
}

impl Error {
    /// For a label or a span.
    pub(crate) fn word(&self) -> &'static str {
        match self {
            Self::Conflict => "conflict",
            Self::Full => "full",
            _ => "failed",
        }
    }
}

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        // SQLITE_FULL, and SQLITE_IOERR_SHMSIZE for when the log's index cannot grow.
        match error
            .as_database_error()
            .and_then(|error| error.code())
            .as_deref()
        {
            Some("13" | "4874") => Self::Full,
            // SQLITE_CONSTRAINT_NOTNULL, which only the head can break.
            Some("1299") => Self::Foreign,
            _ => Self::Failed(Arc::new(error)),
        }
    }
}

impl From<sqlx::migrate::MigrateError> for Error {
    fn from(error: sqlx::migrate::MigrateError) -> Self {
        use sqlx::migrate::MigrateError::{Execute, ExecuteMigration};
        match error {
            Execute(error) | ExecuteMigration(error, _) => error.into(),
            _ => Self::Failed(Arc::new(error)),
        }
    }
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        match error.kind() {
            std::io::ErrorKind::StorageFull | std::io::ErrorKind::QuotaExceeded => Self::Full,
            _ => Self::Failed(Arc::new(error)),
        }
    }
}
