//! Plugins and packages in a registry that speaks the OCI distribution API.

mod challenge;
mod credentials;
mod layout;
mod reference;
mod registry;
mod transport;

pub use layout::{pull, push};
pub use reference::Reference;
pub use transport::Transport;
