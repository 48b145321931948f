//! The `machine` capability: source trees, commands, processes and routes on the host's machine.
//!
//! A driver asks for the capability by calling any of these functions, which work only in Wasm.

pub use crate::bindings::machine::{
    BranchSpec, CheckoutSpec, Command, EnvValue, Files, JobSpec, Kind, Origin, Phase, Probe,
    ProcessSpec, RouteSpec, SecretRef, Spec, State, UrlPart, get, list_dir, note, put, read_file,
    remove,
};
