//! An object's latest generations, and the way back to one.

use jiff::Timestamp;
use serde::Serialize;
use serde_json::{Value, json};
use setpoint_model::kinds::SECRETS;
use setpoint_model::{FieldChange, Generation, Object, ObjectKey, Revision, diff};
use setpoint_store::{Entry, HISTORY_LENGTH};

use crate::{Caller, Engine, Error, Kind};

/// The write that began one generation.
#[derive(Serialize)]
pub struct Version {
    pub revision: Revision,
    pub generation: Generation,
    pub time: Timestamp,
    pub user: String,
    /// Without its status, which was still that of the generation before.
    pub object: Object,
    /// Against the version before, or against nothing for the oldest that is kept.
    pub diff: Vec<FieldChange>,
}

impl Engine {
    /// Oldest first.
    pub async fn history(&self, caller: &Caller, key: &ObjectKey) -> Result<Vec<Version>, Error> {
        let mut versions = Vec::new();
        let mut before = None;
        for revision in &self.get(caller, key)?.history {
            let Some((entry, audit)) = self.store.entry_at(*revision).await? else {
                continue;
            };
            let object = Object {
                status: None,
                ..entry.object()
            };
            let content = Value::Object(object.content.clone());
            let audit: Value = serde_json::from_str(&audit).unwrap_or_default();
            versions.push(Version {
                revision: *revision,
                generation: object.metadata.generation,
                time: entry.at,
                user: audit["user"].as_str().unwrap_or_default().into(),
                diff: diff(before.as_ref(), Some(&content)),
                object,
            });
            before = Some(content);
        }
        Ok(versions)
    }

    /// The present object with the content that it had at a revision, or in its previous generation.
    pub(super) async fn earlier_document(
        &self,
        kind: &Kind,
        present: &Entry,
        revision: Option<Revision>,
    ) -> Result<Value, Error> {
        let unknown = || {
            let kept: Vec<_> = present.history.iter().map(Revision::to_string).collect();
            let message = format!(
                "{} has no such earlier version: its last {HISTORY_LENGTH} generations are kept, now at revisions {}",
                kind.describe(&present.key),
                kept.join(", ")
            );
            Error::invalid("revision", message)
        };
        let revision = revision
            .or_else(|| present.history.iter().nth_back(1).copied())
            .ok_or_else(unknown)?;
        let found = self.store.entry_at(revision).await?.map(|(entry, _)| entry);
        let earlier = found
            .filter(|entry| {
                entry.key == present.key && entry.metadata().uid == present.metadata().uid
            })
            .ok_or_else(unknown)?;
        let mut document = Object {
            content: earlier.object().content,
            ..present.object()
        }
        .to_value();
        if kind.is(SECRETS) {
            document["spec"]["data"] = json!(self.open_secret(&earlier)?);
        }
        Ok(document)
    }
}
