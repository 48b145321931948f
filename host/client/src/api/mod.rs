//! Talking to the server.

mod client;
mod discovery;
mod endpoint;
mod lines;
mod path;
mod watcher;

pub use client::{Client, Written, back_off};
pub use discovery::{Column, Kind, Kinds, nearest};
pub use endpoint::Connection;
pub use lines::Lines;
pub use path::ApiPath;
pub use watcher::{Change, Event, Watcher};
