use serde::{Deserialize, Serialize};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error, Serialize, Deserialize)]
pub enum Error {
    /// The machine process does not answer. The call may be tried again.
    #[error("the machine process is unavailable: {0}")]
    Unavailable(String),
    /// A name, path or spec that can never work.
    #[error("{0}")]
    Invalid(String),
    /// The checkout or folder that a call names is absent, or not ready.
    #[error("{0}")]
    NotFound(String),
    #[error("{0}")]
    Failed(String),
}

impl Error {
    /// The `reason` of a WIT `failure`.
    pub fn reason(&self) -> &'static str {
        match self {
            Self::Unavailable(_) => "MachineUnavailable",
            Self::Invalid(_) => "InvalidUnit",
            Self::NotFound(_) => "NotFound",
            Self::Failed(_) => "MachineFailed",
        }
    }
}

/// For `map_err`: "cannot `action`: cause".
pub(crate) fn cannot<E: std::fmt::Display>(
    action: impl std::fmt::Display,
) -> impl FnOnce(E) -> Error {
    move |cause| Error::Failed(format!("cannot {action}: {cause}"))
}
