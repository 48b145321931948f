//! Deleting objects.

use setpoint_model::kinds::Verb;
use setpoint_model::{ObjectKey, Revision};

use super::read::not_found;
use crate::admission::{Author, Removal, Stage};
use crate::{Caller, Engine, Error, Intent, Precondition, Written};

#[derive(Clone, Debug, Default)]
pub struct Delete {
    pub precondition: Precondition,
    /// The version and the identity that the caller means to delete.
    pub resource_version: Option<Revision>,
    pub uid: Option<String>,
}

impl Engine {
    pub async fn delete(
        &self,
        caller: &Caller,
        key: &ObjectKey,
        delete: &Delete,
    ) -> Result<Written, Error> {
        let attempt = || async {
            let mut stage = Stage::new(self, Author::User(caller.clone()));
            let kind = stage.catalog.kind(key.resource())?.clone();
            self.authorize(caller, Verb::Delete, &kind, key.namespace())?;
            let entry = self.store.get(key).ok_or_else(|| not_found(&kind, key))?;
            delete.precondition.check(key, Some(&entry))?;
            if delete
                .resource_version
                .is_some_and(|given| given != entry.revision)
                || delete
                    .uid
                    .as_ref()
                    .is_some_and(|given| *given != entry.metadata().uid)
            {
                let message = format!(
                    "{} has changed, and is at resourceVersion {}: read it again",
                    kind.describe(key),
                    entry.revision
                );
                return Err(Error::Conflict(message));
            }
            let outcome = stage.remove(&kind, &entry, Removal::Asked).await?;
            Written::commit(stage, outcome, Some(entry)).await
        };
        let place = (key.resource(), key.namespace(), key.name());
        if let Some(written) = self.locks.objects.retry(place, attempt).await? {
            return Ok(written);
        }
        let intent = Intent::Delete(key.clone(), delete.clone());
        Err(self.hold(caller, vec![intent], None).await)
    }
}
