//! The log as a story: what a change replaced, and what happened to an object or in a namespace.

use jiff::Timestamp;
use setpoint_model::{ObjectKey, Revision};
use sqlx::Row;

use crate::database::sql;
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
        let query = sqlx::query(sql!("transition")).bind(revision.0);
        let Some(row) = query.fetch_optional(&self.readers).await? else {
            return Ok(None);
        };
        let before: Option<i64> = row.try_get(8)?;
        Ok(Some(Transition {
            before: before.map(|_| Entry::from_row(&row, 8)).transpose()?,
            after: Entry::from_row(&row, 0)?,
            audit: row.try_get(7)?,
        }))
    }

    /// The kept revisions of an object, of what it owns and of one more object, the newest first.
    pub async fn family(
        &self,
        head: &ObjectKey,
        also: Option<&ObjectKey>,
        span: Span,
    ) -> Result<Vec<Revision>, Error> {
        let query = sqlx::query_scalar(sql!("family"))
            .bind(span.from.map_or(i64::MAX, |from| from.0))
            .bind(span.since.as_millisecond())
            .bind(span.until.as_millisecond())
            .bind(head.as_str())
            .bind(also.map(ObjectKey::as_str))
            .bind(span.limit);
        let revisions: Vec<i64> = query.fetch_all(&self.readers).await?;
        Ok(revisions.into_iter().map(Revision).collect())
    }

    /// The object of this key as it was at about that revision, even if it is gone. It reads the whole log.
    pub async fn nearest(&self, key: &ObjectKey, to: Revision) -> Result<Option<Entry>, Error> {
        let query = sqlx::query_scalar(sql!("nearest"))
            .bind(key.as_str())
            .bind(to.0);
        Ok(match query.fetch_optional(&self.readers).await? {
            Some(found) => self.entry_at(Revision(found)).await?.map(|found| found.0),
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
        let query = sqlx::query(statement)
            .bind(span.from.map_or(start, |from| from.0))
            .bind(span.since.as_millisecond())
            .bind(span.until.as_millisecond())
            .bind(format!(" {namespace} "))
            .bind(span.limit);
        let rows = query.fetch_all(&self.readers).await?;
        let events = rows.iter().map(Event::from_row);
        Ok(events.collect::<sqlx::Result<_>>()?)
    }
}
