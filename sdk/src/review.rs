//! What a policy is asked, and what it answers.

use std::rc::Rc;

use serde_json::Value;

pub use crate::bindings::policy::exports::setpoint::plugin::review::{
    Operation, User, Verdict, Violation,
};
use crate::{Failure, Lazy, NoSettings, Object};

/// A write that is about to be stored.
pub struct Review<Settings = NoSettings> {
    pub operation: Operation,
    /// As it would be stored, with its defaults; for a delete, as it is stored.
    pub object: Object,
    pub old_object: Option<Lazy<Object>>,
    pub user: User,
    pub settings: Rc<Settings>,
}

impl<Settings> Review<Settings> {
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
            },
            settings: Rc::new(settings),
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

    pub fn violations(&self) -> &[Violation] {
        match self {
            Self::Allow => &[],
            Self::Deny(violations) => violations,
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
