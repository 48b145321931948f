//! What a rehearsal came to, as people and agents read it.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use serde_json::{Value, json};
use setpoint_model::kinds::{
    COMPOSITION_REVISIONS, GLOBAL_TOKENS, MASK, RUNS, SECRETS, TOKENS, Verb,
};
use setpoint_model::{FieldChange, ObjectKey, diff};
use setpoint_store::{Change, Entry, Mutation};

use crate::reconcile::Notes;
use crate::{Caller, Engine};

#[derive(Serialize)]
pub struct Plan {
    pub id: String,
    pub changes: Vec<About>,
    /// What each policy says of each write.
    pub verdicts: Vec<About>,
    /// The objects that would be left unsynced, and why.
    pub problems: Vec<About>,
}

/// One line of a plan: an object, and the fields that say what of it.
#[derive(Serialize)]
pub struct About {
    #[serde(skip)]
    key: ObjectKey,
    #[serde(flatten)]
    fields: Value,
}

impl About {
    fn new(fork: &Engine, key: &ObjectKey, mut fields: Value) -> Self {
        if let Some(kind) = fork.catalog().get(key.resource()) {
            fields["apiVersion"] = json!(kind.api_version);
            fields["kind"] = json!(kind.name());
        }
        fields["resource"] = json!(key.resource());
        fields["name"] = json!(key.name());
        if !key.namespace().is_empty() {
            fields["namespace"] = json!(key.namespace());
        }
        Self {
            key: key.clone(),
            fields,
        }
    }
}

impl Plan {
    pub(super) fn summarize(
        fork: &Engine,
        changes: &[Change],
        mutations: &[Mutation],
        notes: &Notes,
    ) -> Self {
        let stored: BTreeMap<_, _> = changes
            .iter()
            .map(|change| (&change.entry.key, change))
            .collect();
        // In the order in which they would first be touched.
        let mut seen = BTreeSet::new();
        let keys = mutations
            .iter()
            .map(|mutation| &mutation.key)
            .chain(notes.outside.keys());
        let keys = keys.filter(|key| key.resource() != COMPOSITION_REVISIONS && seen.insert(*key));
        let changes = keys
            .filter_map(|key| {
                Some(About::new(
                    fork,
                    key,
                    change(fork, key, stored.get(key).copied(), notes)?,
                ))
            })
            .collect();

        let mut verdicts = BTreeMap::new();
        for mutation in mutations {
            let audit: Value = serde_json::from_str(&mutation.audit).unwrap_or_default();
            for mut verdict in audit["policies"].as_array().cloned().unwrap_or_default() {
                verdict["policy"] = verdict["name"].take();
                verdicts.insert(
                    (mutation.key.clone(), verdict["policy"].to_string()),
                    verdict,
                );
            }
        }
        let mut problems = Vec::new();
        for (key, failure) in &notes.failures {
            problems.push(About::new(
                fork,
                key,
                json!({"reason": failure.reason, "message": failure.message}),
            ));
            if let Some(denial) = &failure.denial {
                verdicts.insert((key.clone(), denial.to_string()), (**denial).clone());
            }
        }
        let verdicts = verdicts
            .into_iter()
            .map(|((key, _), verdict)| About::new(fork, &key, verdict))
            .collect();
        Self {
            id: String::new(),
            changes,
            verdicts,
            problems,
        }
    }

    pub(super) fn keep_visible(&mut self, fork: &Engine, caller: &Caller) {
        let catalog = fork.catalog();
        let is_visible = |about: &About| {
            let kind = catalog.get(about.key.resource());
            fork.is_admin(caller)
                || kind
                    .is_some_and(|kind| fork.allows(caller, Verb::Get, kind, about.key.namespace()))
        };
        for list in [&mut self.changes, &mut self.verdicts, &mut self.problems] {
            list.retain(is_visible);
        }
    }
}

/// None if only the object's status would change.
fn change(fork: &Engine, key: &ObjectKey, stored: Option<&Change>, notes: &Notes) -> Option<Value> {
    let old = stored.and_then(|change| change.previous.as_deref());
    let is_doomed = |entry: &&Entry| {
        entry.flags.gone || (entry.flags.deleting && old.is_none_or(|old| !old.flags.deleting))
    };
    let new = stored
        .map(|change| &*change.entry)
        .filter(|entry| !is_doomed(entry));
    let mut changes = diff(old.map(authored).as_ref(), new.map(authored).as_ref());
    if let Some((old, new)) = old.zip(new).filter(|_| key.resource() == SECRETS) {
        let (old, new) = (fork.open_secret(old).ok()?, fork.open_secret(new).ok()?);
        let changed = new
            .iter()
            .filter(|(name, value)| old.get(*name).is_some_and(|before| before != *value));
        changes.extend(changed.map(|(name, _)| {
            FieldChange::new(
                format!("spec.data.{name}"),
                Some(MASK.into()),
                Some(MASK.into()),
            )
        }));
    }
    let outside = notes.outside.get(key);
    let action = match (old, new, outside) {
        (None, Some(_), _) => "create",
        (Some(_), None, _) => "delete",
        (.., Some(("replace", _))) => "replace",
        (Some(old), Some(new), _) if old.metadata().uid != new.metadata().uid => "replace",
        (Some(_), Some(_), None) if !changes.is_empty() => "update",
        (.., Some(_)) => "update",
        _ => return None,
    };
    let mut fields = json!({"action": action, "diff": changes});
    if let Some(run) = new.filter(|_| key.resource() == RUNS && old.is_none()) {
        let status = run.object().status.unwrap_or_default();
        let line = |step: &Value| json!({"name": step["name"], "action": step["action"], "summary": step["summary"]});
        fields["steps"] = status["steps"]
            .as_array()
            .into_iter()
            .flatten()
            .map(line)
            .collect();
    }
    if let Some((action, changes)) = outside {
        fields["external"] = json!({"action": action, "diff": changes});
    }
    if notes.losses.values().flatten().any(|loss| loss.key == *key) {
        fields["holdsState"] = true.into();
    }
    Some(fields)
}

/// The part of an object that a write decides.
fn authored(entry: &Entry) -> Value {
    let object = entry.object();
    let mut part = Value::Object(object.content);
    if let Some(Value::Object(spec)) = part
        .get_mut("spec")
        .filter(|_| matches!(entry.key.resource(), TOKENS | GLOBAL_TOKENS))
    {
        spec.remove("hash");
    }
    let metadata = json!(object.metadata);
    for field in ["labels", "annotations", "finalizers"] {
        if let Some(value) = metadata.get(field) {
            part["metadata"][field] = value.clone();
        }
    }
    part
}
