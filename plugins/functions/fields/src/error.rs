use std::fmt;

use crate::path::MAX_INDEX;

/// Why a field path cannot be followed. Each variant starts with the path.
#[derive(Debug, PartialEq, Eq)]
pub enum Error {
    Syntax(String, &'static str),
    /// It leads through a value that is not of this type.
    Mismatch(String, &'static str),
    IndexTooLarge(String),
    NoMatch(String),
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Syntax(path, cause) => write!(f, "{path:?} is not a field path: {cause}"),
            Self::Mismatch(path, wanted) => {
                write!(f, "{path} leads through a value that is not {wanted}")
            }
            Self::IndexTooLarge(path) => {
                write!(f, "{path} has an index over the limit of {MAX_INDEX}")
            }
            Self::NoMatch(path) => write!(f, "{path} matches no field that exists"),
        }
    }
}

impl std::error::Error for Error {}

impl From<Error> for String {
    fn from(error: Error) -> Self {
        error.to_string()
    }
}
