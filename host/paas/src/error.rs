//! Why a request was refused.

use http::StatusCode;
use setpoint_api::Problem;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Engine(#[from] setpoint_engine::Error),
    #[error(transparent)]
    Machine(#[from] setpoint_machine::Error),
    #[error("cannot read the request: {0}")]
    Unreadable(String),
    #[error("{0}")]
    TooLarge(String),
    #[error("{0}")]
    Refused(String),
    #[error("git failed: {0}")]
    Git(String),
    #[error("cannot use the hosted repositories: {0}")]
    Io(#[from] std::io::Error),
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        let status = match error {
            Error::Engine(error) => return error.into(),
            Error::Machine(_) => StatusCode::SERVICE_UNAVAILABLE,
            Error::Unreadable(_) => StatusCode::BAD_REQUEST,
            Error::TooLarge(_) => StatusCode::PAYLOAD_TOO_LARGE,
            Error::Refused(_) => StatusCode::CONFLICT,
            Error::Git(_) | Error::Io(_) => {
                tracing::error!("{error}");
                StatusCode::INTERNAL_SERVER_ERROR
            }
        };
        Self::new(status, error.to_string())
    }
}
