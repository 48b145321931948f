//! The revision log, its watch cache, and the blobs beside it.

mod blobs;
mod cache;
mod committer;
mod compaction;
mod database;
mod entry;
mod error;
mod fork;
mod group;
mod reads;
mod script;
mod store;
mod totals;
mod trail;
mod transaction;
mod wal;

pub use {
    blobs::Blobs,
    compaction::Retention,
    database::{begin_epoch, copy_database, database_file},
    entry::{Change, Entry, Flags, HISTORY_LENGTH},
    error::Error,
    reads::{Batch, Event, EventFilter, Range},
    store::Store,
    trail::{Span, Transition},
    transaction::{Guard, Mutation, Receipt, Transaction},
};
