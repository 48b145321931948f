//! One way to run the same queries on SQLite and on PostgreSQL.

mod connection;
mod location;
mod script;
mod statement;

pub(crate) use {
    connection::{Connection, Readers},
    location::{Location, PARAMETERS},
    script::{CHANNEL, Script},
    statement::{Row, Statement},
};

/// The text of `queries/NAME.sql`.
macro_rules! sql {
    ($name:literal) => {
        include_str!(concat!(
            env!("CARGO_MANIFEST_DIR"),
            "/queries/",
            $name,
            ".sql"
        ))
    };
}
pub(crate) use sql;
