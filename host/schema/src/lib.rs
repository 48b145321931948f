//! Structural schemas and CEL rules, as Kubernetes reads them.

mod check;
mod compile;
mod embedded;
mod error;
mod format;
mod json;
mod node;
mod normalize;
mod path;
mod pattern;
mod schema;
mod text;
mod validate;

pub use error::{FieldError, nearest};
pub use schema::{Schema, UnknownFields};
