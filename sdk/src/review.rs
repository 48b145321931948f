//! What a policy is asked, and what it answers.

use std::collections::BTreeMap;
use std::rc::Rc;

use serde::de::DeserializeOwned;
use serde_json::Value;

pub use crate::bindings::policy::exports::setpoint::plugin::review::{
    Operation, User, Verdict, Violation,
};
use crate::{Failure, Lazy, Matcher, NoSettings, Object, Requirement};

/// A write that is about to be stored. Its objects are read as `Subject`, which may be any type.
///
/// ```
/// use setpoint_sdk::prelude::*;
///
/// #[derive(Deserialize, JsonSchema)]
/// struct Settings {
///     /// The label that every object gets.
///     tier: String,
/// }
///
/// #[policy]
/// fn review(request: Review<Settings>) -> Verdict {
///     let tier = &request.settings.tier;
///     match request.object.metadata.labels.get("tier") {
///         None => Verdict::mutate(json!({"metadata": {"labels": {"tier": tier}}})),
///         Some(own) if own == tier => Verdict::allow(),
///         Some(_) => Verdict::deny("metadata.labels.tier", format!("must be {tier}")),
///     }
/// }
///
/// let object = json!({"metadata": {"labels": {"tier": "gold"}}});
/// let verdict = review(Review::create(object, Settings { tier: "free".into() })?);
/// assert_eq!(verdict.violations()[0].message, "must be free");
/// # Ok::<(), Failure>(())
/// ```
pub struct Review<Settings = NoSettings, Subject = Object> {
    pub operation: Operation,
    /// As it would be stored, with its defaults; for a delete, as it is stored.
    pub object: Subject,
    pub old_object: Option<Lazy<Subject>>,
    pub user: User,
    /// Read once, and kept from write to write. Settings that fail to deserialize are refused
    /// when their Policy is written, so check and compile them in `#[serde(try_from = "..")]`.
    pub settings: Rc<Settings>,
    /// The answers to [`Verdict::require`], by key.
    pub required: BTreeMap<String, Vec<Object>>,
}

impl<Settings, Subject: DeserializeOwned> Review<Settings, Subject> {
    /// For tests: a tenant creates `object`.
    pub fn create(object: Value, settings: Settings) -> Result<Self, Failure> {
        Ok(Self {
            operation: Operation::Create,
            object: serde_json::from_value(object)?,
            old_object: None,
            user: User {
                name: "tenant".into(),
                groups: Vec::new(),
                admin: false,
                minted_by: Vec::new(),
            },
            settings: Rc::new(settings),
            required: BTreeMap::new(),
        })
    }

    /// For tests: a tenant replaces `old` with `object`.
    pub fn update(old: Value, object: Value, settings: Settings) -> Result<Self, Failure> {
        Ok(Self {
            operation: Operation::Update,
            old_object: Some(Lazy::from_text(old.to_string())),
            ..Self::create(object, settings)?
        })
    }
}

impl Violation {
    pub fn new(path: impl Into<String>, message: impl Into<String>) -> Self {
        Self {
            path: path.into(),
            message: message.into(),
        }
    }
}

impl Verdict {
    pub fn allow() -> Self {
        Self::Allow
    }

    /// `path` is the field at fault, such as `spec.replicas`.
    pub fn deny(path: impl Into<String>, message: impl Into<String>) -> Self {
        Self::Deny(vec![Violation::new(path, message)])
    }

    /// Holds the write until someone else approves it. `message` tells the writer and the approver why.
    pub fn needs_approval(path: impl Into<String>, message: impl Into<String>) -> Self {
        Self::NeedsApproval(vec![Violation::new(path, message)])
    }

    /// Changes the object by a JSON merge patch, after which it is judged anew. A patch that
    /// changes nothing allows.
    pub fn mutate(patch: Value) -> Self {
        Self::Mutate(patch.to_string())
    }

    /// Asks to be called again with these objects in [`Review::required`].
    pub fn require(requirements: impl IntoIterator<Item = Requirement>) -> Self {
        Self::Require(requirements.into_iter().collect())
    }

    pub fn violations(&self) -> &[Violation] {
        match self {
            Self::Deny(violations) | Self::NeedsApproval(violations) => violations,
            _ => &[],
        }
    }
}

impl Requirement {
    /// Every object of a kind. The answer comes under `key`.
    pub fn all(key: &str, api_version: &str, kind: &str) -> Self {
        Self {
            key: key.into(),
            api_version: api_version.into(),
            kind: kind.into(),
            matcher: Matcher::Labels(Vec::new()),
            namespace: None,
            needed: false,
        }
    }

    /// The objects of a kind that have `text` at a JSON pointer, such as `/spec/disk/name`.
    pub fn with_field(key: &str, api_version: &str, kind: &str, pointer: &str, text: &str) -> Self {
        Self {
            matcher: Matcher::Fields(vec![(pointer.into(), text.into())]),
            ..Self::all(key, api_version, kind)
        }
    }

    /// The object of a kind with this name, if there is one. The answer comes under `key`.
    pub fn named(key: &str, api_version: &str, kind: &str, name: &str) -> Self {
        Self {
            matcher: Matcher::Name(name.into()),
            ..Self::all(key, api_version, kind)
        }
    }
}

/// Allows when there is no violation.
impl FromIterator<Violation> for Verdict {
    fn from_iter<I: IntoIterator<Item = Violation>>(violations: I) -> Self {
        let violations = Vec::from_iter(violations);
        if violations.is_empty() {
            Self::Allow
        } else {
            Self::Deny(violations)
        }
    }
}
