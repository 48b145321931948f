//! Crossplane's field paths and merges, for the built-in functions.

mod error;
mod merge;
mod object;
mod path;

pub use error::Error;
pub use merge::{Merge, overlay};
pub use object::document;
pub use path::{Path, Segment};

/// The key of the environment in a pipeline's context.
pub const ENVIRONMENT: &str = "apiextensions.crossplane.io/environment";
