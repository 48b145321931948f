//! Counts and traces one call into a plugin.

use std::time::Instant;

use setpoint_model::Digest;
use setpoint_telemetry::{METRICS, Span};

use crate::Error;
use crate::wit::types::Failure;

/// The outer error is the sandbox's, and the inner one is the plugin's own.
pub(crate) type Outcome<T> = Result<Result<T, Failure>, Error>;

pub(crate) struct Call {
    name: &'static str,
    span: Span,
    started: Instant,
}

impl Call {
    pub fn start(name: &'static str, digest: Digest) -> Self {
        Self {
            name,
            span: Span::child(name).with("setpoint.plugin.digest", digest),
            started: Instant::now(),
        }
    }

    pub fn end<T>(self, outcome: Outcome<T>) -> Outcome<T> {
        let failure = match &outcome {
            Ok(Ok(_)) => None,
            Ok(Err(_)) => Some("failed"),
            Err(Error::Timeout { .. }) => Some("timeout"),
            Err(Error::Memory { .. }) => Some("memory"),
            Err(Error::Output { .. }) => Some("output"),
            Err(_) => Some("trap"),
        };
        if let Some(reason) = failure {
            self.span.fail(reason);
        }
        METRICS.plugin_call(self.name, failure.unwrap_or("ok"), self.started.elapsed());
        outcome
    }
}
