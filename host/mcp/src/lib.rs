//! The MCP door: a fixed set of tools over every kind, and objects as resources.

// Proving that a handler is `Send` goes through admission into wasmtime.
#![recursion_limit = "256"]

mod direct;
mod door;
mod fit;
mod handler;
mod hosts;
mod resources;
mod sessions;
mod subscription;
mod tools;

pub use {door::add_routes, hosts::Hosts};
