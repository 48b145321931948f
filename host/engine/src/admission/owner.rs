//! Whom an object belongs to. It is deleted with its owner.

use setpoint_model::kinds::Verb;
use setpoint_model::{Object, ObjectKey, OwnerReference};
use setpoint_store::Entry;

use super::{Author, Stage};
use crate::{Error, Kind};

/// How many owners an object may have above it. It also ends a Composition that composes itself.
const MAX_DEPTH: usize = 16;
const PATH: &str = "metadata.ownerReferences";
pub(crate) const STANDALONE: &str = "setpoint/standalone";

impl Stage<'_> {
    /// Completes the object's owner reference, and returns the owner's key.
    pub(super) fn settle_owner(
        &mut self,
        kind: &Kind,
        key: &ObjectKey,
        object: &mut Object,
        old: Option<&Entry>,
    ) -> Result<Option<ObjectKey>, Error> {
        let asked = object.metadata.annotations.get(STANDALONE);
        let stands_alone = kind.lets_stand_alone(asked.map(String::as_str));
        let references = &mut object.metadata.owner_references;
        if let Some(old) = old.filter(|old| old.owner.is_some()) {
            let stored = old.metadata();
            if stands_alone
                && matches!(&self.author, Author::Composition { owner, .. } if old.owner.as_ref() == Some(owner))
            {
                references.clear();
                return Ok(None);
            }
            // What the loop made stays its own, whoever edits it.
            if stored.is_controlled() || stored.owner_references == *references {
                references.clone_from(&stored.owner_references);
                return Ok(old.owner.clone());
            }
        }
        if let Author::Composition {
            owner, reference, ..
        } = &self.author
            && !stands_alone
        {
            *references = vec![reference.clone()];
            self.check_ancestry(key, owner)?;
            return Ok(Some(owner.clone()));
        }
        let (path, mut reference) = match (&kind.definition.record_of, references.first()) {
            (Some(record_of), _) => {
                let name = object
                    .content
                    .get("spec")
                    .and_then(|spec| spec[&record_of.field].as_str());
                let reference = OwnerReference {
                    api_version: kind.api_version.clone(),
                    kind: record_of.kind.clone(),
                    name: name.unwrap_or_default().into(),
                    uid: String::new(),
                    controller: true,
                };
                (format!("spec.{}", record_of.field), reference)
            }
            (None, Some(given)) => {
                // Its owner's deletion will delete it, which the writer must be allowed to cause.
                if let Some(caller) = self.author.caller() {
                    self.engine
                        .authorize(caller, Verb::Delete, kind, key.namespace())?;
                }
                // Only the loop controls an object: a function must be able to trust its children.
                (
                    PATH.into(),
                    OwnerReference {
                        controller: false,
                        ..given.clone()
                    },
                )
            }
            (None, None) => return Ok(None),
        };
        let missing = || {
            Error::invalid(
                &path,
                format!(
                    "{} {:?} does not exist in this object's namespace",
                    reference.kind, reference.name
                ),
            )
        };
        let owner_kind = self
            .catalog
            .find(&reference.api_version, &reference.kind)
            .ok_or_else(missing)?;
        let owner_key = ObjectKey::new(&owner_kind.resource, key.namespace(), &reference.name);
        let owner = self
            .read(&owner_key)
            .filter(|owner| reference.uid.is_empty() || reference.uid == owner.metadata().uid)
            .ok_or_else(missing)?;
        if owner.flags.deleting {
            return Err(Error::Conflict(format!(
                "{} {:?} is being deleted, and takes nothing new",
                reference.kind, reference.name
            )));
        }
        self.check_ancestry(key, &owner_key)?;
        // Two writers could each close half of a circle.
        let mut above = owner.owner.clone();
        while let Some(ancestor) = above.and_then(|key| self.read(&key)) {
            above = ancestor.owner.clone();
        }
        reference.uid.clone_from(&owner.metadata().uid);
        *references = vec![reference];
        Ok(Some(owner_key))
    }

    fn check_ancestry(&self, key: &ObjectKey, owner: &ObjectKey) -> Result<(), Error> {
        let store = &self.engine.store;
        let ancestors =
            std::iter::successors(Some(owner.clone()), |key| store.get(key)?.owner.clone());
        for (depth, ancestor) in ancestors.enumerate() {
            if ancestor == *key {
                return Err(Error::invalid(
                    PATH,
                    "an object cannot own itself, directly or through others",
                ));
            }
            if depth >= MAX_DEPTH {
                return Err(Error::invalid(
                    PATH,
                    format!("ownership goes at most {MAX_DEPTH} levels deep"),
                ));
            }
        }
        Ok(())
    }
}
