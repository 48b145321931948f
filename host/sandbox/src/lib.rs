//! Loads Wasm components, and calls them within limits on time, memory and output.

mod cache;
mod call;
mod capability;
mod component;
mod driver;
mod error;
mod guest;
mod instance;
mod limits;
mod link;
mod meter;
mod runtime;
mod sandbox;
mod stderr;
mod tenants;
mod ticker;
mod wasi;
pub mod wit;
mod world;

pub use capability::Capability;
pub use component::Component;
pub use driver::Driver;
pub use error::Error;
pub use guest::Guest;
pub use limits::{LIMITS, Limits};
pub use sandbox::Sandbox;
pub use stderr::Stderr;
pub use world::World;
