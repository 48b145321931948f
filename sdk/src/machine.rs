//! The `machine` capability: source trees, commands, processes and routes on the host's machine.
//!
//! A driver asks for the capability by calling any of these functions, which work only in Wasm.

pub use crate::bindings::machine::{
    BranchSpec, CheckoutSpec, Command, DiskSpec, EnvValue, Files, JobSpec, Kind, Mount, Origin,
    Phase, Probe, ProcessSpec, RouteSpec, Run, SecretRef, Spec, State, TaskSpec, UrlPart, get,
    list_dir, note, put, read_file, remove,
};
