//! The sandbox, with real components.

mod drivers;
mod fixture;
mod limits;
mod loading;
mod warm;
