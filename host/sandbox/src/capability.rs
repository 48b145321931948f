//! What the host offers to drivers.

use wasmtime::component::Linker;

use crate::Guest;

type Link = dyn Fn(&mut Linker<Guest>) -> wasmtime::Result<()> + Send + Sync;

/// An interface that a driver may import. Whether it was granted is for the caller of `drive` to check.
pub struct Capability {
    /// As an administrator grants it, such as `machine`.
    pub name: &'static str,
    /// As a component imports it, such as `setpoint:plugin/machine@0.1.0`.
    pub interface: &'static str,
    pub link: Box<Link>,
}
