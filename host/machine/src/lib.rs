//! Checkouts, builds and processes under runc, in a process apart from the control plane.

mod client;
mod confine;
mod daemon;
mod doctor;
mod entry;
mod error;
mod family;
mod git;
mod lifecycle;
mod log;
mod machine;
pub mod protocol;
mod requests;
mod settings;
mod tools;
mod tree;
mod units;
mod validate;
mod wire;
mod workload;

pub use client::Client;
pub use doctor::{Check, doctor};
pub use entry::main;
pub use error::{Error, Result};
pub use lifecycle::{is_running, shutdown};
pub use settings::{Limits, Settings, backup_folders};
pub use tools::{Mirrors, Tools};
pub use tree::RECORD as CHECKOUT_RECORD;
