//! The native HTTP API, and the listener that every door is served on.

mod auth;
mod blobs;
mod body;
mod discovery;
mod events;
mod health;
mod metrics;
mod objects;
mod openapi;
mod params;
mod plans;
mod problem;
mod routes;
mod server;

pub use {
    auth::Authenticated,
    params::Params,
    problem::Problem,
    routes::{Api, Routes},
    server::serve,
};
