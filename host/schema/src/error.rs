use std::fmt;

use serde::{Deserialize, Serialize};

use crate::path::Path;

const MAX_ERRORS: usize = 100;
const MAX_QUOTED_CHARS: usize = 64;

/// What is wrong with one field.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FieldError {
    /// Like `spec.ports[0].name`; empty for the whole value.
    pub path: String,
    pub message: String,
}

impl FieldError {
    pub fn new(path: impl Into<String>, message: impl Into<String>) -> Self {
        Self {
            path: path.into(),
            message: message.into(),
        }
    }
}

impl fmt::Display for FieldError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.path.is_empty() {
            write!(f, "{}: ", self.path)?;
        }
        f.write_str(&self.message)
    }
}

impl std::error::Error for FieldError {}

/// Collects a bounded number of errors. Messages are closures, so one that is not kept costs nothing.
pub(crate) struct Errors {
    list: Vec<FieldError>,
    room: usize,
}

impl Default for Errors {
    fn default() -> Self {
        Self {
            list: Vec::new(),
            room: MAX_ERRORS,
        }
    }
}

impl Errors {
    /// For asking only whether a value is valid: full at the first error, which is not put in words.
    pub fn probe() -> Self {
        Self {
            list: Vec::new(),
            room: usize::MAX,
        }
    }

    pub fn add<M: Into<String>>(&mut self, path: &Path, message: impl FnOnce() -> M) {
        match self.room {
            0 => {}
            usize::MAX => self.room = 0,
            _ => {
                self.room -= 1;
                self.list.push(FieldError::new(path.to_string(), message()));
            }
        }
    }

    pub fn is_full(&self) -> bool {
        self.room == 0
    }

    pub fn len(&self) -> usize {
        self.list.len()
    }

    /// Forgets all but the first `len` errors.
    pub fn truncate(&mut self, len: usize) {
        self.list.truncate(len);
        self.room = MAX_ERRORS - self.list.len();
    }

    pub fn finish(self) -> Result<(), Vec<FieldError>> {
        if self.list.is_empty() {
            Ok(())
        } else {
            Err(self.list)
        }
    }
}

/// The known name that `name` is most likely a slip for, if any is close.
pub fn nearest<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    if name.len() > 4 * MAX_QUOTED_CHARS {
        return None;
    }
    let name = name.to_lowercase();
    let allowed = (name.len() / 3).clamp(1, 4);
    known
        .into_iter()
        .filter_map(|candidate| {
            let other = candidate.to_lowercase();
            let gap = name.len().abs_diff(other.len());
            let is_part = name.len().min(other.len()) >= 3
                && (other.starts_with(&name) || name.starts_with(&other));
            let distance = if is_part || gap > allowed {
                gap
            } else {
                strsim::osa_distance(&name, &other)
            };
            (is_part || distance <= allowed).then_some((distance, candidate))
        })
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, candidate)| candidate)
}

/// Ends a message about the unknown `name` with what could be written instead.
pub(crate) fn suggestion<'a>(name: &str, known: impl Iterator<Item = &'a str> + Clone) -> String {
    match nearest(name, known.clone()) {
        Some(near) => format!("; did you mean {near:?}?"),
        None if known.clone().next().is_none() => "; nothing is allowed here".into(),
        None => format!("; known here: {}", listed(known)),
    }
}

/// The first few of `items`, with commas.
pub(crate) fn listed(mut items: impl Iterator<Item = impl fmt::Display>) -> String {
    let mut shown: Vec<_> = items
        .by_ref()
        .take(24)
        .map(|item| shortened(&item.to_string()))
        .collect();
    if items.next().is_some() {
        shown.push("...".into());
    }
    shown.join(", ")
}

pub(crate) fn shortened(text: &str) -> String {
    cut(text, MAX_QUOTED_CHARS)
}

pub(crate) fn cut(text: &str, chars: usize) -> String {
    match text.char_indices().nth(chars) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text.into(),
    }
}
