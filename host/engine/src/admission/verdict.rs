//! What one Policy said of one write.

use std::sync::Arc;

use serde::{Serialize, Serializer};
use setpoint_model::kinds::Mode;
use setpoint_model::{Digest, FieldError};

use crate::error::abridge;

const MAX_EVENT_PATHS: usize = 10;

/// It serializes as an event has it: with the paths of its violations, and none of their words.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Verdict {
    pub name: Arc<str>,
    pub digest: Option<Digest>,
    pub mode: Mode,
    pub result: Finding,
    /// The fields at fault, or those that a patch changes.
    #[serde(
        rename = "paths",
        serialize_with = "paths",
        skip_serializing_if = "Vec::is_empty"
    )]
    pub violations: Vec<FieldError>,
    /// The plugin ran out of time or could not be loaded, so asking again is of no use.
    #[serde(skip)]
    pub is_final: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Finding {
    Passed,
    Mutated,
    /// A Guard's patch for what its tenant may not write.
    Unapplied,
    /// In audit mode: it would have denied or mutated.
    Violated,
    Denied,
    /// In an event: it needed approval, and had it.
    NeedsApproval,
}

impl Verdict {
    /// What the writer is told of a violation that did not stop the write.
    pub fn warning(&self) -> Option<String> {
        (self.result == Finding::Violated).then(|| {
            let faults = abridge(self.violations.iter().map(FieldError::to_string), "; ");
            format!("breaks policy {} (audit): {faults}", self.name)
        })
    }
}

/// A plugin chose this text, so only what is plainly a path gets into an event.
fn paths<S: Serializer>(violations: &[FieldError], serializer: S) -> Result<S::Ok, S::Error> {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"._-/[]".contains(&byte);
    let paths = violations.iter().map(|violation| &violation.path);
    let plain = paths.filter(|path| (1..=256).contains(&path.len()) && path.bytes().all(is_plain));
    serializer.collect_seq(plain.take(MAX_EVENT_PATHS))
}
