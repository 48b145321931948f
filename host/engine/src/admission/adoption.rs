//! Which existing objects a composite may take as its children.

use setpoint_model::kinds::Verb;
use setpoint_model::{Metadata, Object, ObjectKey};
use setpoint_store::Entry;

use super::Stage;
use crate::{Error, Kind};

/// On a composite: objects of its namespace as `RESOURCE/NAME`, with commas between.
const ADOPTS: &str = "setpoint/adopts";

fn listed(metadata: &Metadata) -> impl Iterator<Item = &str> {
    let list = metadata.annotations.get(ADOPTS);
    list.into_iter().flat_map(|list| list.split_terminator(','))
}

/// Only what is nobody's, and of a kind that a composite could let go of again.
pub(crate) fn may_adopt(composite: &Entry, kind: &Kind, stored: &Entry) -> bool {
    let name = Some((stored.key.resource(), stored.key.name()));
    kind.definition.standalone
        && stored.owner.is_none()
        && stored.key.namespace() == composite.key.namespace()
        && listed(composite.metadata()).any(|item| item.split_once('/') == name)
}

impl Stage<'_> {
    /// The composite will change and delete them, which whoever lists them must be allowed to do.
    pub(super) fn check_adoptions(
        &self,
        key: &ObjectKey,
        object: &Object,
        old: Option<&Entry>,
    ) -> Result<(), Error> {
        let before: std::collections::HashSet<_> = old
            .into_iter()
            .flat_map(|old| listed(old.metadata()))
            .collect();
        for item in listed(&object.metadata).filter(|item| !before.contains(item)) {
            let fault = |cause: String| Error::invalid("metadata.annotations", cause);
            let caller = self.author.caller();
            let caller = caller.ok_or_else(|| fault(format!("only a user may set {ADOPTS}")))?;
            let kind = item
                .split_once('/')
                .and_then(|(resource, _)| self.catalog.get(resource))
                .filter(|kind| kind.definition.standalone);
            let kind = kind.ok_or_else(|| {
                fault(format!(
                    "{ADOPTS} has {item:?}; expected RESOURCE/NAME, of a kind with standalone: true"
                ))
            })?;
            for verb in [Verb::Update, Verb::Delete] {
                self.engine.authorize(caller, verb, kind, key.namespace())?;
            }
        }
        Ok(())
    }
}
