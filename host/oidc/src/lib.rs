//! Verifies the bearer tokens of one OpenID Connect issuer.

mod claims;
mod discovery;
mod error;
mod issuer;
mod key;
mod token;

pub use {
    claims::Identity,
    discovery::trusted_url,
    error::Error,
    issuer::{Issuer, Settings},
};
