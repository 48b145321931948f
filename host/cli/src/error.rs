//! Why a command failed.

use std::fmt::Display;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Failed(String),
    #[error(transparent)]
    Authoring(#[from] setpoint_authoring::Error),
    #[error(transparent)]
    Client(#[from] setpoint_client::Error),
    #[error(transparent)]
    Engine(#[from] setpoint_engine::Error),
    #[error(transparent)]
    Gateway(#[from] setpoint_gateway::Error),
    #[error(transparent)]
    Machine(#[from] setpoint_machine::Error),
    #[error(transparent)]
    Paas(#[from] setpoint_paas::Error),
    #[error(transparent)]
    Sandbox(#[from] setpoint_sandbox::Error),
    #[error(transparent)]
    Store(#[from] setpoint_store::Error),
}

impl Error {
    /// For `map_err`: "cannot `action`: cause".
    pub fn cannot<E: Display>(action: impl Display) -> impl FnOnce(E) -> Self {
        move |cause| Self::Failed(format!("cannot {action}: {cause}"))
    }

    pub fn exit_code(&self) -> u8 {
        match self {
            Self::Authoring(error) => error.exit_code(),
            Self::Client(error) => error.exit_code(),
            _ => 1,
        }
    }
}
