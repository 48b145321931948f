//! Why a command failed.

use std::io;
use std::path::{Path, PathBuf};

use setpoint_client::plain;

/// What it displays of a registry's or a package's words is safe for a terminal.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{}", plain(.0))]
    Failed(String),
    #[error("cannot {action} {}: {cause}", .path.display())]
    File {
        action: &'static str,
        path: PathBuf,
        cause: io::Error,
    },
    #[error("{reference}: {}", plain(.cause))]
    Registry { reference: String, cause: String },
    #[error(transparent)]
    Client(#[from] setpoint_client::Error),
}

impl Error {
    /// 2 for wrong usage, else 1.
    pub fn exit_code(&self) -> u8 {
        match self {
            Self::Client(error) => error.exit_code(),
            _ => 1,
        }
    }

    /// For `map_err`: "cannot `action` `path`: cause".
    pub(crate) fn cannot(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::File {
            action,
            path: path.to_owned(),
            cause,
        }
    }
}
