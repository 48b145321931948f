//! The Approval that a composite's children wait for. It holds no write: once it is approved, the next pass makes them.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use setpoint_model::kinds::{NAMESPACES, Verb};
use setpoint_model::{Generation, Object, ObjectKey, Revision};
use setpoint_store::{Entry, Guard, Mutation};

use super::hold::shown;
use super::{Need, Phase, Request, State, announce};
use crate::admission::Stage;
use crate::error::abridge;
use crate::{Engine, Error};

/// In the composite's status, for as long as its pass is held.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Awaited {
    pub name: String,
    /// Whoever wrote what the composite reads after this revision is a requester.
    pub since: Revision,
    /// The pass carries out an edit, rather than following what it observes.
    pub is_edit: bool,
}

/// The composite as it was when it asked.
#[derive(Serialize, Deserialize)]
pub(super) struct Parent {
    resource: String,
    name: String,
    uid: String,
    generation: Generation,
}

impl Awaited {
    pub const FIELD: &str = "heldApproval";

    pub fn of(composite: &Object) -> Option<Self> {
        Self::deserialize(composite.status.as_ref()?.get(Self::FIELD)?).ok()
    }
}

impl Parent {
    pub fn is_unchanged(&self, engine: &Engine, namespace: &str) -> bool {
        let key = ObjectKey::new(&self.resource, namespace, &self.name);
        engine.store.get(&key).is_some_and(|entry| {
            let metadata = entry.metadata();
            !entry.flags.deleting
                && metadata.uid == self.uid
                && metadata.generation == self.generation
        })
    }
}

impl Stage<'_> {
    /// Stages the Approval of the changes that a pass over `parent` would make. Returns its
    /// [`Awaited::since`], and what to tell of it.
    pub(crate) async fn open_for_children(
        &mut self,
        key: &ObjectKey,
        parent: &Arc<Entry>,
        changes: Vec<Mutation>,
        needs: Vec<Need>,
    ) -> Result<(Revision, String), Error> {
        let (engine, namespace) = (self.engine, key.namespace());
        let mut plan = engine.shared().plan_staged(changes).await?;
        plan.id = key.name().into();
        let plan = shown(&plan, namespace, &self.catalog);
        let line = |change: &Value| {
            let words = ["action", "kind", "name"].map(|field| change[field].as_str());
            words.map(Option::unwrap_or_default).join(" ")
        };
        let lines = plan["changes"].as_array().into_iter().flatten().map(line);
        let label = self
            .catalog
            .kind(parent.key.resource())?
            .describe(&parent.key);
        let summary = format!("{} for {label}", abridge(lines, ", "));

        let line_of_owners: Vec<_> = std::iter::successors(Some(parent.clone()), |entry| {
            engine.store.get(entry.owner.as_ref()?)
        })
        .collect();
        let read = self
            .transaction
            .guards
            .iter()
            .filter_map(|guard| match guard {
                // Only an administrator writes a global object, and no hold binds one.
                Guard::At(key, _) if !key.namespace().is_empty() => engine.store.get(key),
                _ => None,
            });
        let read: Vec<_> = read.collect();
        let known = Awaited::of(&parent.object()).map(|awaited| awaited.since);
        let (since, mut writers) = engine.writers(&line_of_owners, &read, known).await?;
        let requester = writers.pop().unwrap_or_else(|| self.author.identity());

        // A child may be of a kind that no tenant can write, so it is the right to its owner that counts.
        let mut tenants = line_of_owners.iter().map(|entry| &entry.key);
        let top = tenants.rfind(|key| key.namespace() == namespace);
        let right = |key: &ObjectKey| (Verb::Update, key.resource().into(), namespace.into());
        let request = Request {
            requester,
            others: writers,
            needs,
            rights: top.map(right).into_iter().collect(),
            parent: Some(Parent {
                resource: parent.key.resource().into(),
                name: parent.key.name().into(),
                uid: parent.metadata().uid.clone(),
                generation: parent.metadata().generation,
            }),
            ..Request::default()
        };
        let spec = request.spec(summary, Some(plan), None);
        self.open_approval(key, &json!(spec), &request)?;
        Ok((since, announce(key, &spec)))
    }

    /// Ends the Approval that the composite waits for, if that is still pending.
    pub(crate) fn end_awaited(&mut self, composite: &Object, phase: Phase, message: &str) {
        let Some(awaited) = Awaited::of(composite) else {
            return;
        };
        let (engine, namespace) = (self.engine, &composite.metadata.namespace);
        // A plugin can put any name into some statuses.
        let is_its_own = |approval: &Arc<Entry>| {
            let request = engine.open_beside::<Request>(approval).ok();
            let parent = request.and_then(|request| request.parent);
            parent.is_some_and(|parent| parent.uid == composite.metadata.uid)
        };
        // The same commit may be deleting the Approval.
        let is_going = (engine.store.get(&ObjectKey::global(NAMESPACES, namespace)))
            .is_some_and(|namespace| namespace.flags.deleting);
        let approval = engine.store.get(&super::key_in(namespace, &awaited.name));
        if let Some(pending) = approval.filter(|approval| !is_going && is_its_own(approval)) {
            State::ended(phase, message).stage(self, &pending);
        }
    }
}
