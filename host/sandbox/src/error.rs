//! Why a component was refused or a call failed, in words for the plugin's author.

use std::io;
use std::time::Duration;

use setpoint_model::Digest;
use wasmtime::Trap;
use wasmtime_wasi::I32Exit;

use crate::{LIMITS, Stderr};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "the plugin was stopped at its time limit of {limit:?}: look for an endless loop, or do less in one call{stderr}"
    )]
    Timeout { limit: Duration, stderr: Stderr },
    #[error("the plugin was stopped at its memory limit of {} MiB: hold less data at once{stderr}", LIMITS.memory_bytes >> 20)]
    Memory { stderr: Stderr },
    #[error("the plugin trapped: {cause}{stderr}")]
    Trap { cause: String, stderr: Stderr },
    #[error("the plugin's output is over the limit of {} MiB: return less from one call{stderr}", LIMITS.output_bytes >> 20)]
    Output { stderr: Stderr },
    #[error("the component is refused: {0}")]
    Refused(String),
    #[error("cannot read the component {digest}: {source}")]
    Read { digest: Digest, source: io::Error },
    /// Not the plugin's fault.
    #[error("the plugin sandbox cannot run: {0}")]
    Host(String),
}

impl Error {
    /// One CamelCase word, for a condition's `reason`.
    pub fn reason(&self) -> &'static str {
        match self {
            Self::Timeout { .. } => "PluginTimeout",
            Self::Memory { .. } => "PluginOutOfMemory",
            Self::Trap { .. } => "PluginTrapped",
            Self::Output { .. } => "PluginOutputTooLarge",
            Self::Refused(_) => "PluginRefused",
            Self::Read { .. } => "PluginUnreadable",
            Self::Host(_) => "SandboxFailed",
        }
    }

    pub(crate) fn host(error: impl std::fmt::Display) -> Self {
        Self::Host(format!("{error:#}"))
    }

    pub(crate) fn of_call(error: &wasmtime::Error, stderr: Stderr) -> Self {
        if let Some(Self::Memory { .. }) = error.downcast_ref() {
            return Self::Memory { stderr };
        }
        let root = error.root_cause().to_string();
        // wasmtime keeps this error's type private.
        if root.contains("fuel allocated for hostcalls") {
            return Self::Output { stderr };
        }
        let cause = match error.downcast_ref() {
            Some(Trap::UnreachableCodeReached) => "it panicked or aborted".into(),
            Some(Trap::StackOverflow) => {
                "its stack overflowed, so look for endless recursion".into()
            }
            Some(Trap::MemoryOutOfBounds) => {
                "it reached outside its memory, which a stack overflow can cause too".into()
            }
            _ if error.is::<I32Exit>() => "it exited instead of returning".into(),
            _ => root,
        };
        Self::Trap { cause, stderr }
    }
}
