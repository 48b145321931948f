//! What a function is given, and what it returns.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

pub use crate::bindings::function::exports::setpoint::plugin::compose::{Remark, Severity};
pub use crate::bindings::types::{
    ConnectionDetail, ConnectionValue, Matcher, Requirement, SecretRef,
};
use crate::{Condition, Failure, Instant, NoSettings, Object};

/// One step of a pass over a composite. The same request must give the same answer.
///
/// ```
/// use setpoint_sdk::prelude::*;
///
/// #[function]
/// fn compose(request: Compose) -> Result<Composed, Failure> {
///     let child = |kind| {
///         let size = &request.composite.spec["size"];
///         json!({"apiVersion": "example.com/v1", "kind": kind, "spec": {"size": size}})
///     };
///     let mut answer = request.pass_on();
///     answer.desired.children.extend([
///         Child::new("disk", child("Disk")),
///         Child::new("server", child("Server")).after(["disk"]),
///     ]);
///     Ok(answer)
/// }
///
/// let answer = compose(Compose::new(json!({"spec": {"size": 2}}), NoSettings {})?)?;
/// assert_eq!(answer.desired.children[0].object["spec"]["size"], 2);
/// assert_eq!(answer.desired.children[1].depends_on, ["disk"]);
/// # Ok::<(), Failure>(())
/// ```
pub struct Compose<Input = NoSettings> {
    pub composite: Object,
    pub observed: Vec<Observed>,
    /// What the earlier steps want. Return it with this step's changes.
    pub desired: Desired,
    /// Passed from step to step, and not stored.
    pub context: Map<String, Value>,
    /// The step's `input` in the Composition. An absent one reads as `{}`.
    pub input: Input,
    /// The answers to the requirements that this step last returned, by key.
    pub required: BTreeMap<String, Vec<Object>>,
    pub now: Instant,
}

impl<Input> Compose<Input> {
    /// For tests: the first pass over `composite`.
    pub fn new(composite: Value, input: Input) -> Result<Self, Failure> {
        Ok(Self {
            composite: serde_json::from_value(composite)?,
            observed: Vec::new(),
            desired: Desired::default(),
            context: Map::new(),
            input,
            required: BTreeMap::new(),
            now: 0,
        })
    }

    /// An answer that changes nothing, to add to.
    pub fn pass_on(&self) -> Composed {
        Composed {
            desired: self.desired.clone(),
            context: self.context.clone(),
            ..Composed::default()
        }
    }
}

/// A stored child, under the name it was composed with.
#[derive(Clone, Debug)]
pub struct Observed {
    pub name: String,
    pub object: Object,
}

/// What the pipeline wants so far.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Desired {
    /// The composite's `status`, without its conditions.
    pub status: Map<String, Value>,
    /// A stored child that is not listed is deleted, unless it is a record.
    pub children: Vec<Child>,
    /// The records to delete, each as `NAME`, or as `RESOURCE/NAME` to mean one kind.
    pub discard: Vec<String>,
    /// Goes into the Secret that the composite names in `spec.writeConnectionSecretToRef`.
    pub connection: Vec<ConnectionDetail>,
}

/// An object that the composite should have. The host sets its namespace and owner, and a name if it has none.
#[derive(Clone, Debug, PartialEq)]
pub struct Child {
    /// Identifies the child from pass to pass.
    pub name: String,
    pub object: Value,
    /// Overrides the child's own `Ready` condition.
    pub ready: Option<bool>,
    /// Children that are ready before this one is created, and deleted only after it is gone.
    pub depends_on: Vec<String>,
}

impl Child {
    pub fn new(name: impl Into<String>, object: Value) -> Self {
        Self {
            name: name.into(),
            object,
            ready: None,
            depends_on: Vec::new(),
        }
    }

    /// Creates this child once those are ready, and deletes it before them.
    pub fn after(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.depends_on.extend(names.into_iter().map(Into::into));
        self
    }
}

/// A step's answer. Start from [`Compose::pass_on`].
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Composed {
    pub desired: Desired,
    pub context: Map<String, Value>,
    /// Objects to be called again with. The answer counts once it asks for what it was given.
    pub requirements: Vec<Requirement>,
    /// Without a `Ready` from any step, the composite is ready when all its children are.
    pub conditions: Vec<Condition>,
    /// Shown in the composite's `status.results`.
    pub results: Vec<Remark>,
    /// Asks for another pass at this time, even if nothing changes.
    pub run_again_at: Option<Instant>,
}
