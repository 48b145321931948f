//! Copies a store to an empty database of either kind.

use std::path::{Component, Path};
use std::{fs, io};

use futures::TryStreamExt;
use setpoint_model::Revision;

use crate::Error;
use crate::blobs::PREFIX;
use crate::sql::{Connection, Location, Row, Statement, sql};

const ROWS_PER_STATEMENT: usize = 128;

#[derive(Clone, Copy)]
enum Column {
    Number,
    Text,
    Bytes,
}
use Column::{Bytes, Number, Text};

/// How to read each table, how to begin a write to it, and its columns.
macro_rules! table {
    ($name:literal, $($column:expr),*) => {
        (concat!("SELECT * FROM ", $name), concat!("INSERT INTO ", $name, " VALUES "), &[$($column),*])
    };
}

const TABLES: &[(&str, &str, &[Column])] = &[
    table!("head", Number, Number, Number),
    table!(
        "log", Number, Text, Number, Number, Number, Text, Number, Text, Bytes, Bytes
    ),
    table!("events", Number, Text, Number, Text),
    table!("receipts", Text, Number, Text, Bytes),
    table!("cursors", Text, Number),
];

/// The copy is of one moment, though a server may be writing meanwhile, and it is whole or absent.
/// It has these files, each a name and its content, and none of the source's. Returns the revision that it is at.
pub async fn copy_database(
    from: &str,
    to: &str,
    files: impl IntoIterator<Item = io::Result<(String, Vec<u8>)>>,
) -> Result<Revision, Error> {
    let mut source = Location::parse(from)?.connect().await?;
    let to = Location::parse(to)?;
    let mut maker = to.connect_writer().await?;
    maker.migrate().await?;
    maker.close().await?;
    let mut target = to.connect().await?;

    source.begin_snapshot().await?;
    target.run("BEGIN").await?;
    let replaced = target
        .row(Statement::new("DELETE FROM head RETURNING revision"))
        .await?;
    if replaced.get::<i64>(0)? != 0 {
        return Err(Error::Occupied);
    }
    for (select, insert, columns) in TABLES {
        let (mut rows, mut batch) = (source.rows(Statement::new(select)), Vec::new());
        while let Some(row) = rows.try_next().await? {
            batch.push(row);
            if batch.len() == ROWS_PER_STATEMENT {
                write(&mut target, insert, columns, &std::mem::take(&mut batch)).await?;
            }
        }
        write(&mut target, insert, columns, &batch).await?;
    }
    for file in files {
        let (name, body) = file?;
        target.execute(crate::files::put(&name, &body)).await?;
    }
    let head = target.row(Statement::new(sql!("head"))).await?.get(0)?;
    target.run("COMMIT").await?;
    target.close().await?;
    source.close().await?;
    Ok(Revision(head))
}

/// The same for SQLite to a new file, which it does by itself and with less work.
pub async fn copy_sqlite(from: &str, to: &Path) -> Result<(), Error> {
    let (mut source, to) = (
        Location::parse(from)?.connect().await?,
        to.to_string_lossy(),
    );
    source
        .execute(Statement::new("VACUUM INTO $1").with(&*to))
        .await?;
    source.close().await
}

/// One of a shared store's files, without opening the store.
pub async fn read_file(from: &str, name: &str) -> Result<Vec<u8>, Error> {
    let mut source = Location::parse(from)?.connect().await?;
    let file = source.row(Statement::new(sql!("file")).with(name)).await?;
    source.close().await?;
    Ok(file.get(0)?)
}

/// Writes a shared store's blobs to a folder, as a store with one server keeps them.
pub async fn export_blobs(from: &str, folder: &Path) -> Result<(), Error> {
    let mut source = Location::parse(from)?.connect().await?;
    source.begin_snapshot().await?;
    let names = Statement::new(sql!("files")).with(PREFIX);
    for row in source.fetch(names).await? {
        let name: &str = row.get(0)?;
        let inner = Path::new(&name[PREFIX.len()..]);
        if !(inner.components()).all(|part| matches!(part, Component::Normal(_))) {
            return Err(io::Error::other(format!("{name:?} is not the name of a blob")).into());
        }
        let file = source.row(Statement::new(sql!("file")).with(name)).await?;
        let path = folder.join(inner);
        fs::create_dir_all(path.parent().unwrap_or(folder))?;
        fs::write(path, file.get::<&[u8]>(0)?)?;
    }
    source.close().await
}

async fn write(
    target: &mut Connection,
    insert: &'static str,
    columns: &[Column],
    rows: &[Row],
) -> Result<(), Error> {
    if rows.is_empty() {
        return Ok(());
    }
    let mut statement = Statement::new(insert);
    for (index, row) in rows.iter().enumerate() {
        statement.extend(if index == 0 { "(" } else { ",(" });
        for (at, column) in columns.iter().enumerate() {
            statement.extend(if at == 0 { "?" } else { ",?" });
            match column {
                Number => statement.bind(row.get::<Option<i64>>(at)?),
                Text => statement.bind(row.get::<Option<&str>>(at)?),
                Bytes => statement.bind(row.get::<Option<&[u8]>>(at)?),
            };
        }
        statement.extend(")");
    }
    target.execute(statement.numbered()).await
}
