//! A whole transaction as one query. A trip to the database takes longer than the work, and a
//! replica that is paused between two trips would hold the others up.

use std::fmt::Write;

use super::{Connection, Statement};
use crate::Error;

/// Where PostgreSQL tells the other replicas that the head has changed.
pub(crate) const CHANNEL: &str = "setpoint";
/// Half of what PostgreSQL takes in one query.
const MAX_VALUES: usize = 32_000;

/// Its statements have `?` for their values. On PostgreSQL none sees what another wrote.
pub(crate) struct Script<'a> {
    /// The first updates the head, whose row is the lock that orders all writers.
    statements: Vec<Statement<'a>>,
}

impl<'a> Script<'a> {
    pub fn new(on_head: Statement<'a>) -> Self {
        Self {
            statements: vec![on_head],
        }
    }

    pub fn then(&mut self, text: &'static str) -> &mut Statement<'a> {
        self.statements.push_mut(Statement::new(text))
    }

    /// `is_open` says that the caller has begun a transaction, which this ends.
    pub async fn commit(self, connection: &mut Connection, is_open: bool) -> Result<(), Error> {
        let mut queries = match connection {
            Connection::Sqlite(_) => vec![in_a_row(self.statements)],
            Connection::Postgres(_) => side_by_side(self.statements),
        };
        let is_explicit = is_open || queries.len() > 1;
        let all = async {
            if is_explicit && !is_open {
                connection.run("BEGIN").await?;
            }
            for query in queries.drain(..) {
                connection.execute(query).await?;
            }
            if is_explicit {
                connection.run("COMMIT").await?;
            }
            Ok(())
        };
        let outcome = all.await;
        if outcome.is_err() && (is_explicit || matches!(connection, Connection::Sqlite(_))) {
            // This fails when the database has already rolled back, as SQLite does on a full disk.
            _ = connection.run("ROLLBACK").await;
        }
        outcome
    }
}

fn in_a_row(statements: Vec<Statement<'_>>) -> Statement<'_> {
    let mut all = Statement::new("BEGIN IMMEDIATE;");
    for statement in statements {
        all.text.to_mut().extend([&statement.text, ";"]);
        all.values.extend(statement.values);
    }
    all.extend("COMMIT");
    all
}

/// As few queries as the limit on values allows. In each, the main statement runs before its `WITH` parts.
fn side_by_side(statements: Vec<Statement<'_>>) -> Vec<Statement<'_>> {
    let mut statements = statements.into_iter().peekable();
    let mut queries = Vec::new();
    while let Some(mut main) = statements.next() {
        if queries.is_empty() {
            _ = write!(
                main.text.to_mut(),
                "RETURNING pg_notify('{CHANNEL}', revision::text)"
            );
        }
        let (mut text, mut values) = (String::new(), Vec::new());
        while let Some(part) = statements.next_if(|_| values.len() < MAX_VALUES) {
            let (glue, name) = (if text.is_empty() { "WITH" } else { "," }, text.len());
            _ = write!(text, "{glue} part{name} AS ({})", part.text);
            values.extend(part.values);
        }
        text += &main.text;
        values.extend(main.values);
        let text = text.into();
        queries.push(Statement { text, values }.numbered());
    }
    queries
}
