//! One fact about an object, as in `status.conditions`.

use serde::{Deserialize, Serialize};

/// Whether a condition holds. A `bool` converts into it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Truth {
    True,
    False,
    Unknown,
}

impl From<bool> for Truth {
    fn from(holds: bool) -> Self {
        if holds { Self::True } else { Self::False }
    }
}

/// The host adds the time of the last transition.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Condition {
    pub r#type: String,
    pub status: Truth,
    #[serde(default)]
    pub reason: String,
    #[serde(default)]
    pub message: String,
}

impl Condition {
    pub const READY: &str = "Ready";
    pub const STALLED: &str = "Stalled";

    pub fn new(
        r#type: &str,
        status: impl Into<Truth>,
        reason: &str,
        message: impl Into<String>,
    ) -> Self {
        Self {
            r#type: r#type.into(),
            status: status.into(),
            reason: reason.into(),
            message: message.into(),
        }
    }

    pub fn ready(status: impl Into<Truth>, reason: &str, message: impl Into<String>) -> Self {
        Self::new(Self::READY, status, reason, message)
    }

    /// Says that `Ready` cannot become true without another write, which ends a wait.
    pub fn stalled(reason: &str, message: impl Into<String>) -> Self {
        Self::new(Self::STALLED, true, reason, message)
    }
}
