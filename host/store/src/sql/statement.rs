//! A query with its values, and a row of its answer.

use std::borrow::Cow;
use std::fmt::Write;

use sqlx::postgres::PgRow;
use sqlx::query::Query;
use sqlx::sqlite::SqliteRow;
use sqlx::{AssertSqlSafe, Database, Decode, Encode, Postgres, Row as _, Sqlite, Type};

/// A longer text is rare, and too large to keep prepared.
const MAX_PREPARED_BYTES: usize = 8192;

pub(crate) enum Value<'a> {
    Number(Option<i64>),
    Text(Option<&'a str>),
    Bytes(Option<&'a [u8]>),
}

macro_rules! value_from {
    ($($variant:ident: $type:ty),*) => {$(
        impl<'a> From<$type> for Value<'a> {
            fn from(value: $type) -> Self {
                Self::$variant(Some(value))
            }
        }
        impl<'a> From<Option<$type>> for Value<'a> {
            fn from(value: Option<$type>) -> Self {
                Self::$variant(value)
            }
        }
    )*};
}
value_from!(Number: i64, Text: &'a str, Bytes: &'a [u8]);

#[derive(Default)]
pub(crate) struct Statement<'a> {
    /// Made only of this crate's constants.
    pub(super) text: Cow<'static, str>,
    pub(super) values: Vec<Value<'a>>,
}

impl<'a> Statement<'a> {
    pub fn new(text: &'static str) -> Self {
        Self {
            text: text.into(),
            values: Vec::new(),
        }
    }

    pub fn with(mut self, value: impl Into<Value<'a>>) -> Self {
        self.bind(value);
        self
    }

    pub fn bind(&mut self, value: impl Into<Value<'a>>) -> &mut Self {
        self.values.push(value.into());
        self
    }

    pub fn extend(&mut self, more: &'static str) -> &mut Self {
        self.text.to_mut().push_str(more);
        self
    }

    /// With `$1`, `$2` and so on in place of each `?`, which both databases take.
    pub fn numbered(mut self) -> Self {
        let mut pieces = self.text.split('?');
        let mut text = String::from(pieces.next().unwrap_or_default());
        for (piece, number) in pieces.zip(1..) {
            _ = write!(text, "${number}{piece}");
        }
        self.text = text.into();
        self
    }

    pub(super) fn query<D>(self) -> Query<'a, D, D::Arguments>
    where
        D: Database + sqlx::database::HasStatementCache,
        Option<i64>: Encode<'a, D> + Type<D>,
        Option<&'a str>: Encode<'a, D> + Type<D>,
        Option<&'a [u8]>: Encode<'a, D> + Type<D>,
    {
        let is_common = self.text.len() <= MAX_PREPARED_BYTES;
        let query = sqlx::query(AssertSqlSafe(self.text)).persistent(is_common);
        self.values
            .into_iter()
            .fold(query, |query, value| match value {
                Value::Number(value) => query.bind(value),
                Value::Text(value) => query.bind(value),
                Value::Bytes(value) => query.bind(value),
            })
    }
}

pub(crate) enum Row {
    Sqlite(SqliteRow),
    Postgres(PgRow),
}

impl Row {
    pub fn get<'r, T>(&'r self, column: usize) -> sqlx::Result<T>
    where
        T: Decode<'r, Sqlite> + Type<Sqlite> + Decode<'r, Postgres> + Type<Postgres>,
    {
        match self {
            Self::Sqlite(row) => row.try_get(column),
            Self::Postgres(row) => row.try_get(column),
        }
    }
}
