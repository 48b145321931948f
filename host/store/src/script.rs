//! A whole transaction as one query. Each query is a trip to the connection's thread and back,
//! which on a busy machine takes longer than the work.

use sqlx::sqlite::SqliteArguments;
use sqlx::{Arguments, AssertSqlSafe, Encode, Sqlite, SqliteConnection, Type};

use crate::Error;
use crate::database::sql;

/// A longer text is rare, and too large to keep prepared.
const MAX_PREPARED_BYTES: usize = 4096;

pub(crate) struct Script {
    text: String,
    arguments: SqliteArguments,
}

impl Script {
    pub fn begin() -> Self {
        Self {
            text: sql!("begin").into(),
            arguments: SqliteArguments::default(),
        }
    }

    /// Starts the next statement.
    pub fn then(&mut self, statement: &'static str) -> &mut Self {
        self.text.push(';');
        self.extend(statement)
    }

    pub fn extend(&mut self, more: &'static str) -> &mut Self {
        self.text.push_str(more);
        self
    }

    /// The value of the next `?`.
    pub fn bind<'v>(&mut self, value: impl Encode<'v, Sqlite> + Type<Sqlite>) -> &mut Self {
        self.arguments
            .add(value)
            .expect("numbers, text and bytes always encode");
        self
    }

    pub async fn commit(mut self, connection: &mut SqliteConnection) -> Result<(), Error> {
        self.then(sql!("commit"));
        let is_common = self.text.len() <= MAX_PREPARED_BYTES;
        // The text is made only of the constants above.
        let query =
            sqlx::query_with(AssertSqlSafe(self.text), self.arguments).persistent(is_common);
        let Err(error) = query.execute(&mut *connection).await else {
            return Ok(());
        };
        // This fails when SQLite has already rolled back, as it does on a full disk.
        _ = sqlx::query(sql!("rollback")).execute(connection).await;
        Err(error.into())
    }
}
