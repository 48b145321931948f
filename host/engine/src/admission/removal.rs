//! Deleting an object: at once if nothing depends on that, or else by marking it for the loop.

use jiff::Timestamp;
use setpoint_model::kinds::{self, DEFAULT_NAMESPACE};
use setpoint_model::{Object, ObjectKey, whole_seconds};
use setpoint_store::Entry;

use super::{Action, Stage};
use crate::approvals::Phase;
use crate::requests::Outcome;
use crate::{Error, Kind};

/// How far the deletion of an object has come.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Removal {
    Asked,
    /// The loop has cleaned up after it.
    Finished,
}

impl Stage<'_> {
    pub async fn remove(
        &mut self,
        kind: &Kind,
        entry: &Entry,
        removal: Removal,
    ) -> Result<Outcome, Error> {
        if removal == Removal::Asked && entry.flags.deleting {
            return Ok(Outcome::Unchanged);
        }
        let key = &entry.key;
        match key.resource() {
            kinds::NAMESPACES if key.name() == DEFAULT_NAMESPACE => {
                return Err(Error::Forbidden(
                    "the default namespace cannot be deleted".into(),
                ));
            }
            kinds::DEFINITIONS => self.check_definition_unused(key)?,
            kinds::PLUGINS => self.check_plugin_unused(key)?,
            kinds::POLICIES => self.check_not_builtin_policy(entry)?,
            _ => {}
        }
        self.check_record_finished(kind, entry)?;
        let verdicts = self.judge_deletion(kind, entry).await?;
        self.protect_guard(key);
        Box::pin(self.weigh_contents(key)).await;
        let mut object = entry.object();
        let action = if removal == Removal::Finished || self.is_removable(kind, key, &object) {
            Action::Deleted
        } else {
            object.metadata.deletion_timestamp = Some(whole_seconds(Timestamp::now()));
            Action::Deleting
        };
        let change = self.change(key, Some(entry), &mut object, action);
        self.push(change, &object, action, &verdicts);
        let message = "was withdrawn, since the object that it was for is deleted";
        self.end_awaited(&object, Phase::Withdrawn, message);
        Ok(action.into())
    }

    /// Whether there is nothing to wait for or clean up.
    pub(super) fn is_removable(&self, kind: &Kind, key: &ObjectKey, object: &Object) -> bool {
        let checked_by_loop = object.metadata.deletion_timestamp.is_some()
            && (kind.is(kinds::DEFINITIONS) || kind.is(kinds::PLUGINS));
        object.metadata.finalizers.is_empty()
            && kind.definition.driver_ref.is_none()
            && !kind.is(kinds::NAMESPACES)
            && !checked_by_loop
            && self.engine.store.children(key).is_empty()
    }
}
