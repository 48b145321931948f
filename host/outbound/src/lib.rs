//! HTTP requests to addresses that a tenant chose: [`check`] each URL, then send it with a [`client`].

mod client;
mod destination;
mod error;
mod roots;
mod syslog;

pub use {
    client::{cause, client, client_trusting, trusting},
    destination::check,
    error::Error,
    syslog::{Destination, SyslogServer},
};
