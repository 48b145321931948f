//! The planner, driven against a simulated host and machine.

mod following;
mod random;
mod releases;
mod runs;
mod simulation;
