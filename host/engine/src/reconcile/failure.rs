//! Why a pass could not do its work. It becomes the object's `Synced` condition.

use setpoint_sandbox::wit::types;

use crate::Error;

#[derive(Clone, Debug)]
pub struct Failure {
    pub reason: String,
    pub message: String,
    /// Trying again cannot help until something is edited.
    pub(crate) stalled: bool,
    /// The verdict, if a policy refused a child.
    pub(crate) denial: Option<Box<serde_json::Value>>,
}

impl Failure {
    pub fn new(reason: &str, message: impl Into<String>) -> Self {
        Self {
            reason: reason.into(),
            message: message.into(),
            stalled: false,
            denial: None,
        }
    }

    pub(crate) fn missing(message: String) -> Self {
        Self::new("MissingReference", message)
    }

    pub(crate) fn stalled(reason: &str, message: String) -> Self {
        Self {
            stalled: true,
            ..Self::new(reason, message)
        }
    }

    pub(crate) fn of_plugin(plugin: &str, error: setpoint_sandbox::Error) -> Self {
        Self::new(error.reason(), format!("Plugin {plugin:?}: {error}"))
    }

    /// Folds the two ways in which a call fails: the sandbox stopped it, or it said so itself.
    pub(crate) fn of_call<T>(
        plugin: &str,
        result: Result<Result<T, types::Failure>, setpoint_sandbox::Error>,
    ) -> Result<T, Self> {
        let answer = result.map_err(|error| Self::of_plugin(plugin, error))?;
        answer.map_err(|failure| {
            Self::new(
                &failure.reason,
                format!("Plugin {plugin:?}: {}", failure.message),
            )
        })
    }

    pub(crate) fn of_output(plugin: &str, what: &str, cause: impl std::fmt::Display) -> Self {
        Self::stalled(
            "BadPluginOutput",
            format!("Plugin {plugin:?} returned unusable {what}: {cause}"),
        )
    }

    pub(crate) fn within(mut self, place: &str) -> Self {
        self.message = format!("{place}: {}", self.message);
        self
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let message = error.to_string();
        match error {
            Error::Denied {
                subject,
                policy,
                errors,
            } => {
                let verdict = serde_json::json!({"policy": policy, "result": "denied", "subject": subject, "errors": errors});
                Self {
                    denial: Some(Box::new(verdict)),
                    ..Self::stalled("Denied", message)
                }
            }
            Error::Forbidden(_) => Self::stalled("Denied", message),
            Error::Invalid { .. } | Error::Unreadable(_) | Error::TooLarge(_) => {
                Self::stalled("Invalid", message)
            }
            Error::NotFound(_) => Self::missing(message),
            Error::Conflict(_) => Self::new("Conflict", message),
            _ => Self::new("InternalError", message),
        }
    }
}
