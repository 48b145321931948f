//! A Secret's values in clear. That takes a verb of its own, and is an event.

use std::collections::BTreeMap;

use setpoint_model::ObjectKey;
use setpoint_model::kinds::{SECRETS, Verb};

use crate::admission::{Author, Stage};
use crate::{Caller, Engine, Error};

impl Engine {
    /// By the verb on Secrets, or on the kind of the object that owns this one.
    pub fn may_reveal(&self, caller: &Caller, secret: &ObjectKey) -> bool {
        let (catalog, stored) = (self.catalog(), self.store.get(secret));
        let owner = stored.as_ref().and_then(|stored| stored.owner.as_ref());
        let resources = [SECRETS].into_iter().chain(owner.map(ObjectKey::resource));
        let mut kinds = resources.filter_map(|resource| catalog.get(resource));
        kinds.any(|kind| self.allows(caller, Verb::Reveal, kind, secret.namespace()))
    }

    /// The values of those Secrets that exist and that the caller may reveal, once that is on record.
    pub async fn reveal(
        &self,
        caller: &Caller,
        secrets: &[ObjectKey],
    ) -> Result<BTreeMap<ObjectKey, BTreeMap<String, String>>, Error> {
        let attempt = || async {
            let mut stage = Stage::new(self, Author::User(caller.clone()));
            let mut values = BTreeMap::new();
            let permitted = secrets.iter().filter(|key| self.may_reveal(caller, key));
            for entry in permitted.filter_map(|key| self.store.get(key)) {
                values.insert(entry.key.clone(), self.open_secret(&entry)?);
                stage.note_reveal(&entry);
            }
            stage.send().await.map(|_| values)
        };
        self.locks.objects.retry(secrets, attempt).await
    }
}
