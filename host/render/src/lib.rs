//! Render's API, as a door onto the same objects. It stores nothing of its own.

// Proving that a handler is `Send` goes through admission into wasmtime.
#![recursion_limit = "256"]

mod absent;
mod call;
mod deploys;
mod door;
mod edit;
mod groups;
mod index;
mod listing;
mod operations;
mod owners;
mod query;
mod reply;
mod services;
mod values;

pub use door::{Gateway, Render};
