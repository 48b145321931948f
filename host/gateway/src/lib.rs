//! TLS with a local certificate authority, a reverse proxy and a file server, routed by host name.

mod authority;
mod error;
mod files;
mod gateway;
mod headers;
mod leaf;
mod listen;
mod proxy;
mod range;
mod reply;
mod routes;
mod upstream;

pub use authority::Authority;
pub use error::Error;
pub use gateway::Gateway;
pub use routes::Target;
pub use upstream::Upstream;
