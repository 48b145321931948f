//! Git's smart HTTP protocol, for the repositories that Services host.

mod access;
mod body;
mod fetch;
mod packets;
mod program;
mod push;
mod release;
mod repositories;
mod request;
mod room;
mod sweep;

pub use {
    fetch::{advertise, fetch},
    push::push,
    repositories::Repositories,
    request::{BRANCHES, NO_WAIT},
    sweep::{keep_swept, sweep},
};
