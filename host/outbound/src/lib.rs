//! HTTP requests to addresses that a tenant chose: each goes out through [`client_for`] its URL.

mod client;
mod destination;
mod error;
mod own;
mod roots;
mod syslog;

pub use {
    client::{cause, client, client_for, client_trusting, tls, trusting},
    destination::{check, permit},
    error::Error,
    own::own_addresses,
    syslog::{Destination, SyslogServer},
};
