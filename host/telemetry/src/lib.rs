//! What the server counts, and the spans that follow a write through it.

mod metrics;
mod span;

pub use {
    metrics::{METRICS, Metrics, Readings},
    span::{Span, start_tracing},
};
