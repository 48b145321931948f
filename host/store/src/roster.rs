//! Which replicas are running. An eviction and a heartbeat are writes to one row, so only one of them wins.

use std::time::Duration;

use crate::sql::{Connection, Location, Row, Statement, sql};
use crate::{Error, Store};

const PATIENCE: Duration = Duration::from_secs(5);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Member {
    pub name: String,
    pub session: String,
    /// Where the others reach it.
    pub url: String,
    pub is_leaving: bool,
}

/// It has a connection of its own, so that no other work delays a heartbeat.
pub struct Roster {
    location: Location,
    connection: Option<Connection>,
}

impl Store {
    /// Only a shared store has one that works.
    pub fn roster(&self) -> Roster {
        Roster {
            location: self.shared.location.clone(),
            connection: None,
        }
    }
}

impl Roster {
    /// False if another session has the name, unless that one is to be replaced.
    pub async fn join(&mut self, member: &Member, replaces: bool) -> Result<bool, Error> {
        let statement = Statement::new(sql!("join"))
            .with(&*member.name)
            .with(&*member.session)
            .with(&*member.url)
            .with(i64::from(replaces));
        Ok(!self.fetch(statement).await?.is_empty())
    }

    /// False if the member has been evicted.
    pub async fn beat(&mut self, member: &Member) -> Result<bool, Error> {
        let statement = Statement::new(sql!("beat"))
            .with(&*member.session)
            .with(i64::from(member.is_leaving));
        Ok(!self.fetch(statement).await?.is_empty())
    }

    /// Removes the members that have been silent for this long.
    pub async fn evict(&mut self, silence: Duration) -> Result<(), Error> {
        let statement = Statement::new(sql!("evict")).with(silence.as_millis() as i64);
        self.fetch(statement).await.map(drop)
    }

    pub async fn leave(&mut self, session: &str) -> Result<(), Error> {
        let statement = Statement::new(sql!("leave")).with(session);
        self.fetch(statement).await.map(drop)
    }

    /// In order of name.
    pub async fn members(&mut self) -> Result<Vec<Member>, Error> {
        let member = |row: &Row| {
            Ok(Member {
                name: row.get(0)?,
                session: row.get(1)?,
                url: row.get(2)?,
                is_leaving: row.get::<i64>(3)? != 0,
            })
        };
        let rows = self.fetch(Statement::new(sql!("members"))).await?;
        rows.iter().map(member).collect()
    }

    async fn fetch(&mut self, statement: Statement<'_>) -> Result<Vec<Row>, Error> {
        let mut connection = match self.connection.take() {
            Some(connection) => connection,
            None => self.location.connect_writer().await?,
        };
        let rows = tokio::time::timeout(PATIENCE, connection.fetch(statement)).await;
        let rows = rows.map_err(|_| Error::silent(PATIENCE))??;
        self.connection = Some(connection);
        Ok(rows)
    }
}
