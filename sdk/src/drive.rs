//! A driver: what makes an object real.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

pub use crate::bindings::driver::exports::setpoint::plugin::drive::{
    Action, Change, Identity, Proposal,
};
use crate::{Condition, ConnectionDetail, Failure, Instant, Object};

/// One pass is `observe`, `plan`, then `apply` and `observe` again if the plan asks for a change.
/// An object that is being deleted gets `delete` until an observation finds nothing.
///
/// ```
/// use setpoint_sdk::prelude::*;
///
/// struct Markers;
///
/// #[driver]
/// impl Driver for Markers {
///     type Seen = ();
///
///     fn observe(request: &Drive) -> Result<Observation<()>, Failure> {
///         let exists = files::read(&request.object.metadata.name)?.is_some();
///         Ok(Observation::new(Identity::Local, exists, ()))
///     }
///
///     fn plan(_: &Drive, observation: &Observation<()>) -> Result<Proposal, Failure> {
///         Ok(if observation.exists { Action::None } else { Action::Create }.into())
///     }
///
///     fn apply(request: &Drive, _: &Observation<()>) -> Result<Option<String>, Failure> {
///         files::write(&request.object.metadata.name, b"")?;
///         Ok(None)
///     }
///
///     fn delete(request: &Drive) -> Result<(), Failure> {
///         files::remove(&request.object.metadata.name)
///     }
/// }
///
/// let request = Drive::new(json!({"metadata": {"name": "maintenance"}}))?;
/// Markers::apply(&request, &Markers::observe(&request)?)?;
/// assert!(Markers::observe(&request)?.exists);
/// # Ok::<(), Failure>(())
/// ```
pub trait Driver {
    /// What `observe` tells `plan` and `apply`. It is not stored.
    type Seen: Serialize + DeserializeOwned;

    /// Looks, and changes nothing.
    fn observe(request: &Drive) -> Result<Observation<Self::Seen>, Failure>;

    /// Says what should be done, and changes nothing.
    fn plan(request: &Drive, observation: &Observation<Self::Seen>) -> Result<Proposal, Failure>;

    /// Starts to create the resource, or to update it if it exists, and returns its external id if that is new.
    /// It need not wait for the result, and an update must be safe to repeat.
    fn apply(
        request: &Drive,
        observation: &Observation<Self::Seen>,
    ) -> Result<Option<String>, Failure>;

    /// Starts the removal. It must be safe to repeat, and need not wait for the result.
    fn delete(request: &Drive) -> Result<(), Failure>;
}

/// The object that a call is about.
#[derive(Clone, Debug, Default)]
pub struct Drive {
    pub object: Object,
    /// What the outside system calls the resource, once that is known. A user who imports one chooses this text.
    pub external_id: Option<String>,
    pub now: Instant,
}

impl Drive {
    /// For tests: the first pass over `object`.
    pub fn new(object: Value) -> Result<Self, Failure> {
        Ok(Self {
            object: serde_json::from_value(object)?,
            ..Self::default()
        })
    }
}

/// What a driver found.
#[derive(Clone, Debug, PartialEq)]
pub struct Observation<Seen> {
    pub exists: bool,
    pub identity: Identity,
    /// The id of what was found or, when nothing was, the id that the spec gives it, if the spec does.
    /// Each resource must have one spelling of it, since the host lets one id of a kind belong to one object.
    pub external_id: Option<String>,
    pub seen: Seen,
    /// The object's `status`, an object, without its conditions.
    pub status: Value,
    /// Without a `Ready`, the object is ready when its resource exists.
    pub conditions: Vec<Condition>,
    /// Goes into the Secret that the object names in `spec.writeConnectionSecretToRef`.
    pub connection: Vec<ConnectionDetail>,
    /// When to look again, for what no capability reports by itself.
    pub poll_after_ms: Option<u64>,
}

impl<Seen> Observation<Seen> {
    /// With nothing else to report. Add the rest as in `Observation { status, ..Observation::new(..) }`.
    pub fn new(identity: Identity, exists: bool, seen: Seen) -> Self {
        Self {
            exists,
            identity,
            external_id: None,
            seen,
            status: json!({}),
            conditions: Vec::new(),
            connection: Vec::new(),
            poll_after_ms: None,
        }
    }
}

impl Proposal {
    /// An update, or nothing if there are no changes.
    pub fn update(changes: impl IntoIterator<Item = Change>) -> Self {
        let changes = Vec::from_iter(changes);
        let action = if changes.is_empty() {
            Action::None
        } else {
            Action::Update
        };
        Self { action, changes }
    }
}

impl From<Action> for Proposal {
    fn from(action: Action) -> Self {
        Self {
            action,
            changes: Vec::new(),
        }
    }
}

impl Change {
    /// The change from what was seen to what is wanted, unless they are equal. `null` is an absent field.
    pub fn between(path: &str, old: impl Serialize, new: impl Serialize) -> Option<Self> {
        let (old, new) = (json!(old), json!(new));
        let text = |value: &Value| (!value.is_null()).then(|| value.to_string());
        (old != new).then(|| Self {
            path: path.into(),
            old: text(&old),
            new: text(&new),
        })
    }
}
