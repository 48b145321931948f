//! What each kind of unit does between its put and its removal.

pub mod branch;
pub mod checkout;
mod crowd;
pub mod disk;
mod dockerfile;
pub mod job;
mod probe;
pub mod process;
pub mod route;
pub mod task;

pub use job::JobSlots;
pub use route::Routes;
