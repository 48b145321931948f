//! What the attributes expand to: the bindings' envelopes on one side, the SDK's types on the other.

pub mod action;
pub mod driver;
pub mod function;
pub mod policy;

pub mod bindings {
    pub use crate::bindings::{action, driver, function, policy};
}

pub use bindings::{
    action::export_action, driver::export_driver, function::export_function, policy::export_policy,
};
use schemars::JsonSchema;

use crate::bindings::types;
pub use crate::bindings::types::Description;
use crate::{Condition, Truth, structural_schema};

fn description<Settings: JsonSchema>() -> Description {
    Description {
        settings_schema: Some(structural_schema::<Settings>().to_string()),
    }
}

fn conditions(conditions: Vec<Condition>) -> Vec<types::Condition> {
    let lower = |condition: Condition| types::Condition {
        type_: condition.r#type,
        status: match condition.status {
            Truth::True => types::Truth::Yes,
            Truth::False => types::Truth::No,
            Truth::Unknown => types::Truth::Unknown,
        },
        reason: condition.reason,
        message: condition.message,
    };
    conditions.into_iter().map(lower).collect()
}
