//! The `plugin` commands: start, build, test, publish and install plugins and packages.

mod artifact;
mod commands;
mod component;
mod error;
mod grants;
mod installed;
mod kit;
mod oci;
mod package;
mod project;

pub use {commands::Plugin, error::Error};
