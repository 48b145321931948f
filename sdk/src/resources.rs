//! The `resources` capability: the installation's objects, for an action, with the rights of whoever started the Run.
//!
//! An action asks for the capability by calling any of these functions. In a native test they work on objects that are
//! kept in memory, apart for each thread, and every question is approved.
//!
//! ```
//! use setpoint_sdk::prelude::*;
//!
//! resources::apply(&json!({"apiVersion": "example.com/v1", "kind": "Note", "metadata": {"name": "a"}}))?;
//! let note = resources::get(&resources::Address::new("example.com/v1", "Note", "a"))?;
//! assert_eq!(note.unwrap()["metadata"]["name"], "a");
//! # Ok::<(), Failure>(())
//! ```

#[cfg(not(target_arch = "wasm32"))]
use native as host;
use serde_json::Value;

use crate::Failure;
#[cfg(target_arch = "wasm32")]
use crate::bindings::action::setpoint::plugin::resources as host;
use crate::bindings::action::setpoint::plugin::resources::Applied as Raw;
pub use crate::bindings::action::setpoint::plugin::resources::{Address, Question, Reply};

#[derive(Clone, Debug, PartialEq)]
pub enum Applied {
    /// The object as it is stored. A new Token has its bearer token in `token`.
    Stored(Value),
    /// A policy holds the write in the Approval of this name. Wait, and apply the same again.
    Held(String),
}

impl Address {
    /// In the Run's own namespace, or of a global kind.
    pub fn new(api_version: &str, kind: &str, name: &str) -> Self {
        Self {
            api_version: api_version.into(),
            kind: kind.into(),
            name: name.into(),
            namespace: None,
        }
    }
}

/// Secrets arrive masked. A step that waits is called again when the object changes.
pub fn get(address: &Address) -> Result<Option<Value>, Failure> {
    let object = host::get(address)?.map(|text| serde_json::from_str(&text));
    Ok(object.transpose()?)
}

/// Creates or replaces a whole object, once for one step however often it is called. In a check, it works on a copy.
pub fn apply(object: &Value) -> Result<Applied, Failure> {
    Ok(match host::apply(&object.to_string())? {
        Raw::Stored(text) => Applied::Stored(serde_json::from_str(&text)?),
        Raw::Held(approval) => Applied::Held(approval),
    })
}

/// Opens an Approval, once for one step and one question. It fails once that is rejected or has expired.
pub fn ask(question: &Question) -> Result<Reply, Failure> {
    host::ask(question)
}

#[cfg(not(target_arch = "wasm32"))]
mod native {
    use std::cell::RefCell;

    use super::{Address, Failure, Question, Raw, Reply, Value};

    thread_local! {
        static OBJECTS: RefCell<Vec<Value>> = const { RefCell::new(Vec::new()) };
    }

    pub fn get(address: &Address) -> Result<Option<String>, Failure> {
        let is_there = |object: &&Value| {
            object["kind"] == address.kind
                && object["metadata"]["name"] == address.name
                && object["metadata"]["namespace"].as_str() == address.namespace.as_deref()
        };
        Ok(OBJECTS.with_borrow(|all| all.iter().rfind(is_there).map(Value::to_string)))
    }

    pub fn apply(object: &str) -> Result<Raw, Failure> {
        let parsed = serde_json::from_str(object)?;
        OBJECTS.with_borrow_mut(|all| all.push(parsed));
        Ok(Raw::Stored(object.into()))
    }

    pub fn ask(_: &Question) -> Result<Reply, Failure> {
        Ok(Reply::Approved("test".into()))
    }
}
