//! The log as a story: what a change replaced, and what happened to an object or in a namespace.

use jiff::Timestamp;
use setpoint_model::{ObjectKey, Revision};

use crate::reads::literal;
use crate::sql::{Statement, sql};
use crate::{Entry, Error, Event, Store};

/// One change, with the content on both sides of it.
pub struct Transition {
    /// None for a create.
    pub before: Option<Entry>,
    pub after: Entry,
    pub audit: String,
}

/// A stretch of the log.
#[derive(Clone, Copy)]
pub struct Span {
    /// Where to go on from, which is not included.
    pub from: Option<Revision>,
    /// Both are included, to the millisecond.
    pub since: Timestamp,
    pub until: Timestamp,
    pub limit: u32,
}

impl Store {
    /// None once compaction has taken either side.
    pub async fn transition(&self, revision: Revision) -> Result<Option<Transition>, Error> {
        let query = Statement::new(sql!("transition")).with(revision.0);
        let Some(row) = self.readers.fetch(query).await?.pop() else {
            return Ok(None);
        };
        let before: Option<i64> = row.get(8)?;
        Ok(Some(Transition {
            before: before.map(|_| Entry::from_row(&row, 8)).transpose()?,
            after: Entry::from_row(&row, 0)?,
            audit: row.get(7)?,
        }))
    }

    /// The kept revisions of an object, of what it owns and of one more object, the newest first.
    pub async fn family(
        &self,
        head: &ObjectKey,
        also: Option<&ObjectKey>,
        span: Span,
    ) -> Result<Vec<Revision>, Error> {
        let query = Statement::new(sql!("family"))
            .with(span.from.map_or(i64::MAX, |from| from.0))
            .with(span.since.as_millisecond())
            .with(span.until.as_millisecond())
            .with(head.as_str())
            .with(also.map(ObjectKey::as_str))
            .with(i64::from(span.limit));
        let rows = self.readers.fetch(query).await?;
        rows.iter().map(|row| Ok(Revision(row.get(0)?))).collect()
    }

    /// The object of this key as it was at about that revision, even if it is gone. It reads the whole log.
    pub async fn nearest(&self, key: &ObjectKey, to: Revision) -> Result<Option<Entry>, Error> {
        let query = Statement::new(sql!("nearest"))
            .with(key.as_str())
            .with(to.0);
        Ok(match self.readers.fetch(query).await?.pop() {
            Some(row) => self
                .entry_at(Revision(row.get(0)?))
                .await?
                .map(|found| found.0),
            None => None,
        })
    }

    /// A namespace's events, without those of a status alone.
    pub async fn acts(
        &self,
        namespace: &str,
        is_forward: bool,
        span: Span,
    ) -> Result<Vec<Event>, Error> {
        let (statement, start) = match is_forward {
            true => (sql!("acts_forward"), 0),
            false => (sql!("acts_backward"), i64::MAX),
        };
        let pattern = format!("% {} %", literal(namespace));
        let query = Statement::new(statement)
            .with(span.from.map_or(start, |from| from.0))
            .with(span.since.as_millisecond())
            .with(span.until.as_millisecond())
            .with(&*pattern)
            .with(i64::from(span.limit));
        let rows = self.readers.fetch(query).await?;
        let events = rows.iter().map(Event::from_row);
        Ok(events.collect::<sqlx::Result<_>>()?)
    }
}
