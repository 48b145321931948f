//! Plugins and packages in a registry that speaks the OCI distribution API.

mod credentials;
mod layout;
mod transport;

pub use layout::{pull, push};
pub use setpoint_registry::Reference;
pub use transport::Transport;
