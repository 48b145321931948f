//! One version of one object, kept serialized so that a read is a copy.

use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use jiff::Timestamp;
use serde::Deserialize;
use setpoint_model::{Metadata, Object, ObjectKey, Revision};

use crate::sql::Row;

/// How many generations of an object outlive compaction.
pub const HISTORY_LENGTH: usize = 10;

/// What is known of an entry without parsing it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Flags {
    pub new_generation: bool,
    pub has_status: bool,
    pub has_claims: bool,
    pub deleting: bool,
    /// The entry is the last state of an object that was removed.
    pub gone: bool,
}

impl Flags {
    /// Whether the change is to more than metadata and status.
    pub fn changes_spec(self) -> bool {
        self.new_generation || self.gone
    }

    pub(crate) fn to_bits(self) -> i64 {
        i64::from(self.new_generation)
            | i64::from(self.has_status) << 1
            | i64::from(self.deleting) << 2
            | i64::from(self.gone) << 3
            | i64::from(self.has_claims) << 4
    }

    fn from_bits(bits: i64) -> Self {
        Self {
            new_generation: bits & 1 != 0,
            has_status: bits & 2 != 0,
            deleting: bits & 4 != 0,
            gone: bits & 8 != 0,
            has_claims: bits & 16 != 0,
        }
    }
}

#[derive(Debug)]
pub struct Entry {
    pub key: ObjectKey,
    pub revision: Revision,
    pub flags: Flags,
    pub owner: Option<ObjectKey>,
    /// When it was committed.
    pub at: Timestamp,
    /// What no read shows, encrypted.
    pub sealed: Option<Box<[u8]>>,
    /// The object, as JSON.
    pub body: Bytes,
    /// The revisions that began its latest generations, oldest first. Only a present entry has them.
    pub history: Box<[Revision]>,
    pub(crate) metadata: OnceLock<Box<Metadata>>,
}

impl Entry {
    /// An object that was kept outside the log, such as in a receipt.
    pub fn detached(key: ObjectKey, body: Bytes) -> Self {
        let mut entry = Self {
            key,
            revision: Revision::default(),
            flags: Flags::default(),
            owner: None,
            at: Timestamp::default(),
            sealed: None,
            body,
            history: Box::default(),
            metadata: OnceLock::new(),
        };
        entry.revision = entry.metadata().resource_version.unwrap_or_default();
        entry
    }

    pub fn object(&self) -> Object {
        serde_json::from_slice(&self.body).expect("the store holds what it serialized")
    }

    pub fn json(&self) -> &str {
        std::str::from_utf8(&self.body).expect("the store holds what it serialized")
    }

    pub fn metadata(&self) -> &Metadata {
        #[derive(Deserialize)]
        struct Head {
            metadata: Box<Metadata>,
        }
        let parse = || {
            serde_json::from_slice::<Head>(&self.body).expect("the store holds what it serialized")
        };
        self.metadata.get_or_init(|| parse().metadata)
    }

    /// What it counts for in its namespace's totals, if anything.
    pub fn claims(&self) -> Option<&setpoint_model::Claims> {
        (self.flags.has_claims && !self.flags.gone).then(|| &self.metadata().claims)
    }

    /// The object's `spec`, as the type of its kind.
    pub fn spec<'a, T: Deserialize<'a>>(&'a self) -> Result<T, serde_json::Error> {
        #[derive(Deserialize)]
        struct Typed<T> {
            spec: T,
        }
        serde_json::from_slice::<Typed<T>>(&self.body).map(|typed| typed.spec)
    }

    /// Takes over the history of the entry before, and returns the revisions that are no longer needed.
    pub(crate) fn succeed(&mut self, previous: Option<&Entry>) -> Vec<Revision> {
        let mut history = previous.map_or(Vec::new(), |previous| previous.history.to_vec());
        let mut released = Vec::from_iter(previous.map(|previous| previous.revision));
        released.retain(|revision| !history.contains(revision));
        if self.flags.new_generation {
            history.push(self.revision);
        }
        let kept = if self.flags.gone { 0 } else { HISTORY_LENGTH };
        released.extend(history.drain(..history.len().saturating_sub(kept)));
        self.history = history.into();
        released
    }

    /// Reads the seven columns that start at `first`.
    pub(crate) fn from_row(row: &Row, first: usize) -> sqlx::Result<Self> {
        let owner: Option<&str> = row.get(first + 3)?;
        Ok(Self {
            revision: Revision(row.get(first)?),
            key: parse_key(row.get(first + 1)?)?,
            flags: Flags::from_bits(row.get(first + 2)?),
            owner: owner.map(parse_key).transpose()?,
            at: parse_time(row.get(first + 4)?)?,
            sealed: row.get::<Option<&[u8]>>(first + 5)?.map(Box::from),
            body: Bytes::copy_from_slice(row.get(first + 6)?),
            history: Box::default(),
            metadata: OnceLock::new(),
        })
    }
}

pub(crate) fn parse_key(text: &str) -> sqlx::Result<ObjectKey> {
    ObjectKey::parse(text)
        .ok_or_else(|| sqlx::Error::Decode(format!("{text:?} is not a key").into()))
}

pub(crate) fn parse_time(milliseconds: i64) -> sqlx::Result<Timestamp> {
    Timestamp::from_millisecond(milliseconds).map_err(|error| sqlx::Error::Decode(error.into()))
}

/// One row of the log, with the state that it replaced.
#[derive(Clone, Debug)]
pub struct Change {
    pub entry: Arc<Entry>,
    pub previous: Option<Arc<Entry>>,
}
