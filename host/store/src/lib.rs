//! The revision log, its watch cache, and the blobs beside it.

mod blobs;
mod cache;
mod committer;
mod compaction;
mod copy;
mod database;
mod entry;
mod error;
mod files;
mod follow;
mod fork;
mod group;
mod reads;
mod roster;
mod sql;
mod store;
mod totals;
mod trail;
mod transaction;
mod wal;

pub use {
    blobs::Blobs,
    compaction::Retention,
    copy::{copy_database, copy_sqlite, export_blobs, read_file},
    database::{begin_epoch, database_file},
    entry::{Change, Entry, Flags, HISTORY_LENGTH},
    error::Error,
    files::Exclusive,
    reads::{Batch, Event, EventFilter, Range},
    roster::{Member, Roster},
    store::Store,
    trail::{Span, Transition},
    transaction::{Guard, Mutation, Receipt, Transaction},
};
