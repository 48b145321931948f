//! Render's API, as a door onto the same objects. It stores nothing of its own.

// Proving that a handler is `Send` goes through admission into wasmtime.
#![recursion_limit = "256"]

mod absent;
mod blueprints;
mod call;
mod conflicts;
mod credentials;
mod deploys;
mod disks;
mod domains;
mod door;
mod edit;
mod events;
mod groups;
mod hook;
mod index;
mod jobs;
mod listing;
mod logs;
mod metrics;
mod operations;
mod owners;
mod previews;
mod projects;
mod query;
mod reply;
mod rules;
mod services;
mod users;
mod values;
mod webhooks;

pub use door::{Gateway, Render};
pub use events::messages;
