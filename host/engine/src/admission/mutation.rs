//! The merge patches of one round, and what they may change.

use serde_json::Value;
use setpoint_model::kinds::{GLOBAL_TOKENS, RUNS, SECRETS, TOKENS};
use setpoint_model::{FieldError, Object, diff};

use super::review::failed;
use super::{Stage, Trial, envelope};
use crate::catalog::Policy;
use crate::{Error, Kind};

const MAX_FIELDS: usize = 100;

/// The judged object, with the round's patches so far.
pub(crate) struct Patches(Value);

impl Patches {
    /// The fields of `object` that the patch changes. If there are any, it is added to `applied_to`.
    pub(super) fn consider(
        policy: &Policy,
        kind: &Kind,
        object: &str,
        patch: &str,
        applied_to: Option<&mut Option<Self>>,
    ) -> Result<Vec<FieldError>, Vec<FieldError>> {
        let patch = setpoint_documents::from_json(patch.as_bytes())
            .map_err(|error| failed(format!("its patch is unreadable: {error}")))?;
        if !patch.is_object() {
            return Err(failed("its patch is not a JSON object".into()));
        }
        let before: Value = serde_json::from_str(object).expect("the host serialized it");
        let mut after = before.clone();
        json_patch::merge(&mut after, &patch);
        if let Some(Value::Object(metadata)) = after.get_mut("metadata") {
            // An empty map of labels is stored as none.
            metadata.retain(|_, value| value.as_object().is_none_or(|map| !map.is_empty()));
        }
        let changes = diff(Some(&before), Some(&after));
        if let Some(fixed) = (changes.iter()).find(|change| is_fixed(policy, kind, &change.path)) {
            let message = "the policy failed, which denies: its patch may not change this";
            return Err(vec![FieldError::new(&fixed.path, message)]);
        }
        if let Some(patches) = applied_to.filter(|_| !changes.is_empty()) {
            json_patch::merge(&mut patches.get_or_insert(Self(before)).0, &patch);
        }
        let shown = changes.into_iter().take(MAX_FIELDS);
        Ok(shown
            .map(|change| FieldError::new(change.path, "is not as the policy would set it"))
            .collect())
    }

    /// Puts the patched object through its schema, and takes from it only what a patch may change.
    pub(super) fn apply(
        self,
        stage: &Stage<'_>,
        trial: &Trial<'_>,
        object: &mut Object,
        before: Option<&Object>,
    ) -> Result<(), Error> {
        let read = envelope::read(stage, trial.kind, trial.key, self.0, before);
        let patched = read.map_err(|error| match error {
            Error::Invalid { mut errors, .. } => {
                for error in &mut errors {
                    error.message.insert_str(0, "after the policy's patch, ");
                }
                trial.blame_patches(errors)
            }
            other => other,
        })?;
        object.content = patched.content;
        object.metadata.labels = patched.metadata.labels;
        object.metadata.annotations = patched.metadata.annotations;
        Ok(())
    }
}

fn is_fixed(policy: &Policy, kind: &Kind, path: &str) -> bool {
    let mut steps = path.split(['.', '[']);
    match (steps.next().unwrap_or_default(), steps.next()) {
        ("metadata", Some("labels" | "annotations")) => false,
        ("apiVersion" | "kind" | "metadata" | "status", _) => true,
        _ if matches!(&*kind.resource, RUNS | SECRETS | TOKENS | GLOBAL_TOKENS) => true,
        // The core's kinds are checked against their writer's authority, which may be above a tenant's.
        _ if kind.source.is_none() => policy.is_guard(),
        // It names the record's owner.
        ("spec", field) => (kind.definition.record_of.as_ref())
            .is_some_and(|record_of| field.is_none_or(|field| field == record_of.field)),
        _ => false,
    }
}
