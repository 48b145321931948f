//! The generated side of `wit/`, with one module for each world.

#![allow(unsafe_code, reason = "the canonical ABI passes raw memory")]

pub use driver::setpoint::plugin::{files, http, kubernetes, machine, objects, types};

pub mod driver {
    wit_bindgen::generate!({
        path: "../wit",
        world: "driver",
        additional_derives: [PartialEq, Eq],
        pub_export_macro: true,
        export_macro_name: "export_driver",
        default_bindings_module: "::setpoint_sdk::__glue::bindings::driver",
    });
}

pub mod action {
    wit_bindgen::generate!({
        path: "../wit",
        world: "action",
        with: {
            "setpoint:plugin/types@0.1.0": crate::bindings::types,
            "setpoint:plugin/http@0.1.0": crate::bindings::http,
            "setpoint:plugin/files@0.1.0": crate::bindings::files,
        },
        additional_derives: [PartialEq, Eq],
        pub_export_macro: true,
        export_macro_name: "export_action",
        default_bindings_module: "::setpoint_sdk::__glue::bindings::action",
    });
}

pub mod function {
    wit_bindgen::generate!({
        path: "../wit",
        world: "function",
        with: { "setpoint:plugin/types@0.1.0": crate::bindings::types },
        additional_derives: [PartialEq, Eq],
        pub_export_macro: true,
        export_macro_name: "export_function",
        default_bindings_module: "::setpoint_sdk::__glue::bindings::function",
    });
}

pub mod policy {
    wit_bindgen::generate!({
        path: "../wit",
        world: "policy",
        with: { "setpoint:plugin/types@0.1.0": crate::bindings::types },
        additional_derives: [PartialEq, Eq],
        pub_export_macro: true,
        export_macro_name: "export_policy",
        default_bindings_module: "::setpoint_sdk::__glue::bindings::policy",
    });
}
