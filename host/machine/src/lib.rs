//! Checkouts, builds and processes under runc, in a process apart from the control plane.
#![allow(dead_code)]

mod client;
mod error;
mod lifecycle;
pub mod protocol;
mod settings;
mod tools;
mod wire;

pub use client::Client;
pub use error::{Error, Result};
pub use lifecycle::shutdown;
pub use settings::{Limits, Settings, backup_folders};
pub use tools::{Mirrors, Tools};

/// Runs `setpoint machine ARGS`; `args` are those after `machine`. No thread may exist yet.
pub fn main(
    _args: impl IntoIterator<Item = impl Into<std::ffi::OsString>>,
) -> std::process::ExitCode {
    todo!("the machine process")
}

#[derive(Clone, Debug, serde::Serialize)]
pub struct Check {
    pub name: String,
    pub ok: bool,
    /// Nothing can be deployed without it.
    pub required: bool,
    pub detail: String,
    /// The command that mends it, when it is not ok.
    pub fix: Option<String>,
}

/// What this machine has and lacks.
pub fn doctor(_settings: &Settings) -> Vec<Check> {
    todo!("the checks")
}
