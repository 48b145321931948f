//! The types and exports of `setpoint:plugin`, as the host sees them.

pub use bindings::exports::setpoint::plugin::{act, compose, drive, review};
pub use bindings::setpoint::plugin::types;

/// The version of the interfaces that this host speaks.
pub const VERSION: &str = "0.1.0";

mod bindings {
    // The exports of every world, and no capability: those bring their own bindings.
    wasmtime::component::bindgen!({
        path: ["../../wit", "wit"],
        world: "setpoint:host/plugins",
        exports: { default: async },
        additional_derives: [PartialEq],
    });
}
