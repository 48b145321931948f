//! Stages the writes that turn the stored children into the desired ones, through the same admission as any write.

use std::collections::HashSet;
use std::sync::Arc;

use serde_json::{Value, json};
use setpoint_model::{Digest, ObjectKey, Report};
use setpoint_sandbox::wit::compose::DesiredChild;
use setpoint_store::Entry;

use super::order::needed_first;
use super::readiness::{ChildState, Standing};
use super::{CHILD_NAME, DEPENDS_ON};
use crate::reconcile::Failure;
use crate::reconcile::dependents::Topic;
use crate::reconcile::pass::Pass;
use crate::{Error, Kind, Outcome};

const MAX_CHILDREN: usize = 1000;

impl Pass<'_> {
    pub(super) async fn plan_children(
        &mut self,
        desired: Vec<DesiredChild>,
        discard: &[String],
        stored: &[Arc<Entry>],
        may_delete: bool,
    ) -> Result<Vec<ChildState>, Failure> {
        if desired.len() > MAX_CHILDREN {
            return Err(Failure::stalled(
                "BadPluginOutput",
                format!("a composite has at most {MAX_CHILDREN} children"),
            ));
        }
        let (mut states, mut kept) = (Vec::new(), HashSet::new());
        for child in needed_first(desired)? {
            let planned = self.plan_child(&child, &states, &mut kept).await;
            states.extend(
                planned.map_err(|failure| failure.within(&format!("child {:?}", child.name)))?,
            );
        }
        let catalog = self.stage.catalog.clone();
        let is_doomed = |entry: &&Arc<Entry>| {
            let is_record = catalog
                .get(entry.key.resource())
                .is_some_and(|kind| kind.is_record());
            !kept.contains(&entry.key)
                && (!is_record || discard.iter().any(|name| name == entry.key.name()))
        };
        if may_delete {
            self.remove_in_order(&stored.iter().filter(is_doomed).cloned().collect::<Vec<_>>())
                .await?;
        }
        Ok(states)
    }

    /// A record has no state: it is history, and says nothing of whether its owner is ready.
    async fn plan_child(
        &mut self,
        child: &DesiredChild,
        earlier: &[ChildState],
        kept: &mut HashSet<ObjectKey>,
    ) -> Result<Option<ChildState>, Failure> {
        let mut document = parse(&child.object)?;
        let kind = self.stage.catalog.kind_of(&document)?.clone();
        let key = self.place(&kind, child, &mut document)?;
        if !kept.insert(key.clone()) {
            return Err(Failure::stalled(
                "BadPluginOutput",
                format!("another child is also {key}"),
            ));
        }
        let stored = self.engine.store.get(&key);
        if stored.as_ref().is_some_and(|stored| {
            stored.owner.as_ref() != Some(&self.entry.key) || !stored.metadata().is_controlled()
        }) {
            self.depend_on(Topic::Object(key.clone()));
            return Err(Failure::new(
                "Conflict",
                format!(
                    "{} exists, and is not this object's child",
                    kind.describe(&key)
                ),
            ));
        }
        if kind.is_record() {
            self.plan_record(&kind, &key, document, stored.as_deref())
                .await?;
            return Ok(None);
        }
        let is_ready = |name: &&String| {
            earlier
                .iter()
                .any(|state| state.name == **name && state.is_ready())
        };
        let standing = match (
            &stored,
            child.depends_on.iter().find(|name| !is_ready(name)),
        ) {
            (Some(stored), _) if stored.flags.deleting => {
                Standing::Held("its predecessor's deletion".into())
            }
            // Only a create waits. What exists is kept up to date, however its dependencies are.
            (None, Some(name)) => Standing::Held(format!("{name:?} to be ready")),
            _ => {
                document["metadata"]["annotations"][CHILD_NAME] = json!(child.name);
                if !child.depends_on.is_empty() {
                    document["metadata"]["annotations"][DEPENDS_ON] =
                        json!(json!(child.depends_on).to_string());
                }
                let outcome = self
                    .stage
                    .admit(&kind, &key, document, stored.as_deref())
                    .await?;
                self.done.repaired |= outcome != Outcome::Unchanged && self.is_repeat();
                match stored.filter(|_| outcome == Outcome::Unchanged) {
                    _ if !self.stage.catalog.is_reconciled(&kind) => Standing::Data,
                    Some(stored) => Standing::Observed(Box::new(stored.object())),
                    None => Standing::Written,
                }
            }
        };
        Ok(Some(ChildState {
            name: child.name.clone(),
            label: kind.describe(&key),
            said_ready: child.ready,
            standing,
        }))
    }

    /// Its spec is written once, and from then on only its status.
    async fn plan_record(
        &mut self,
        kind: &Kind,
        key: &ObjectKey,
        mut document: Value,
        stored: Option<&Entry>,
    ) -> Result<(), Error> {
        let report = Report::from_status(document["status"].take())
            .map_err(|error| Error::invalid("status.conditions", error.to_string()))?;
        match stored {
            Some(stored) => self.stage.report(stored, stored.object(), report),
            None => self
                .stage
                .admit_with(kind, key, document, None, Some(report))
                .await
                .map(drop),
        }
    }

    /// Where the child goes. A namespaced composite reaches no further than its own namespace.
    fn place(
        &self,
        kind: &Kind,
        child: &DesiredChild,
        document: &mut Value,
    ) -> Result<ObjectKey, Failure> {
        let parent = &self.object.metadata;
        let metadata = &mut document["metadata"];
        let asked = metadata["namespace"].as_str().unwrap_or_default();
        let namespace = match (parent.namespace.as_str(), kind.is_namespaced()) {
            ("", false) => "",
            ("", true) if asked.is_empty() => {
                return Err(Error::invalid(
                    "metadata.namespace",
                    "is required, since the composite is global",
                )
                .into());
            }
            ("", true) => asked,
            (own, true) if asked.is_empty() || asked == own => own,
            (own, _) => {
                return Err(Failure::stalled(
                    "Denied",
                    format!("a composite in namespace {own:?} cannot have a child outside it"),
                ));
            }
        };
        let key = match metadata["name"].as_str().filter(|name| !name.is_empty()) {
            Some(name) => ObjectKey::new(&kind.resource, namespace, name),
            None => {
                let suffix = Digest::of(format!("{} {}", parent.uid, child.name).as_bytes()).hex();
                let stem = parent.name[..parent.name.len().min(52)].trim_end_matches(['.', '-']);
                ObjectKey::new(
                    &kind.resource,
                    namespace,
                    &format!("{stem}-{}", &suffix[..10]),
                )
            }
        };
        if let Value::Object(fields) = metadata {
            // A function may hand back an object that it observed.
            fields.retain(|name, _| {
                !matches!(name.as_str(), "resourceVersion" | "uid" | "ownerReferences")
            });
        }
        Ok(key)
    }
}

/// Sound enough to be indexed into: an object, with an object for its metadata and its annotations.
fn parse(json: &str) -> Result<Value, Failure> {
    let unusable = |cause: String| {
        Failure::stalled("BadPluginOutput", format!("it is not an object: {cause}"))
    };
    let document =
        setpoint_documents::from_json(json.as_bytes()).and_then(setpoint_documents::adopt);
    let document = document.map_err(|error| unusable(error.to_string()))?;
    let is_map = |value: &Value| value.is_object() || value.is_null();
    if document.is_object()
        && is_map(&document["metadata"])
        && is_map(&document["metadata"]["annotations"])
    {
        Ok(document)
    } else {
        Err(unusable(
            "it, its metadata and its annotations must each be a map".into(),
        ))
    }
}
