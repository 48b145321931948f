//! CEL with Kubernetes' libraries. The `cel` crate parses; the checking and evaluation are ours, because they are
//! typed by a schema, borrow the JSON they read, and stop at a cost limit.

mod collections;
mod compare;
mod eval;
mod expression;
mod library;
mod lower;
mod meter;
mod parse;
mod tree;
mod types;
mod value;

pub use expression::{CelError, Expression};
pub(crate) use meter::{EXPRESSION_COST_LIMIT, Meter};
pub(crate) use types::Type;
pub(crate) use value::Val;

type Result<T> = std::result::Result<T, CelError>;

fn invalid<T>(message: impl Into<String>) -> Result<T> {
    Err(CelError::Invalid(message.into()))
}

fn failure(message: impl Into<String>) -> CelError {
    CelError::Failed(message.into())
}
