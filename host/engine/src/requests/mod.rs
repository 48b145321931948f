//! What a door can ask of the engine. Every request names its caller, and is authorized here.

mod delete;
mod document;
mod edit;
mod events;
mod filter;
mod history;
mod list;
mod locks;
mod plan;
mod read;
mod receipt;
mod reveal;
mod shorthand;
mod wait;
mod watch;
mod write;

pub use {
    delete::Delete,
    document::Document,
    edit::Edit,
    events::{EventPage, MAX_EVENTS},
    filter::Filter,
    history::Version,
    list::{List, Page},
    plan::{Intent, Plan},
    read::Tree,
    shorthand::MAX_BATCH,
    wait::{MAX_WAIT, Until},
    watch::{Watch, WatchEvent},
    write::{Outcome, Precondition, Write, Written},
};
pub(crate) use {
    locks::Locks,
    plan::{KeptIntent, Shelf},
    read::not_found,
    receipt::Claim,
};
