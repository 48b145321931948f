//! How replicas reach each other: the engine's questions, the home replica's machine, and its repositories.

mod door;
mod git;
mod peers;

pub use peers::Peers;
