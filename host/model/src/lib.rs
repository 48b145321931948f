//! Objects, the core kinds, selectors and diffs. No I/O.

mod digest;
mod egress;

pub use {digest::Digest, egress::Egress};
