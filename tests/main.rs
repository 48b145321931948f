//! Drives the real `setpoint` program, as its users do.

#[allow(dead_code, unused_imports)]
mod harness;

mod api;
mod authoring;
mod compositions;
mod drivers;
mod functions;
mod operations;
mod policies;
mod services;
