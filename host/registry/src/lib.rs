//! A client of the OCI distribution API, for plugins and for container images.

mod access;
mod challenge;
mod plain;
mod reference;
mod registry;

pub use access::{Access, Credentials};
pub use plain::is_loopback;
pub use reference::Reference;
pub use registry::{MANIFEST, Registry, verify};
