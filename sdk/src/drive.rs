//! A driver: what makes an object real.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

pub use crate::bindings::driver::exports::setpoint::plugin::drive::Action;
use crate::{Condition, Failure, Instant, Object};

/// One pass is `observe`, `plan`, then `apply` and `observe` again if the plan asks for a change.
/// An object that is being deleted gets `delete` until an observation finds nothing.
pub trait Driver {
    /// What `observe` tells `plan` and `apply`. It is not stored.
    type Seen: Serialize + DeserializeOwned;

    /// Looks, and changes nothing.
    fn observe(request: &Drive) -> Result<Observation<Self::Seen>, Failure>;

    /// Says what `apply` would do, and changes nothing.
    fn plan(request: &Drive, observation: &Observation<Self::Seen>) -> Result<Action, Failure>;

    /// Starts the change. It must be safe to repeat, and need not wait for the result.
    fn apply(request: &Drive, observation: &Observation<Self::Seen>) -> Result<(), Failure>;

    /// Starts the removal. It must be safe to repeat, and need not wait for the result.
    fn delete(request: &Drive) -> Result<(), Failure>;
}

pub struct Drive {
    pub object: Object,
    pub now: Instant,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Observation<Seen> {
    pub exists: bool,
    pub seen: Seen,
    /// The object's `status`, an object, without its conditions.
    pub status: Value,
    pub conditions: Vec<Condition>,
    /// When to look again, for what no capability reports by itself.
    pub poll_after_ms: Option<u64>,
}
