//! What keeps namespaces apart, and within their means.

mod limits;
mod names;
mod policies;
mod quotas;
mod rig;
