//! Which revision of which Composition a composite runs.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use setpoint_model::kinds::{Choice, UpdatePolicy};
use setpoint_model::{Digest, Object};

use crate::catalog::{Composition, CompositionRevision};
use crate::reconcile::Failure;
use crate::{Catalog, Kind};

/// `status.compositionRef`: what the composite's last pass ran.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Pin {
    pub name: String,
    pub revision: String,
    pub functions: BTreeMap<String, Digest>,
}

impl Pin {
    pub const FIELD: &str = "compositionRef";

    pub fn of(object: &Object) -> Option<Self> {
        Self::deserialize(&object.status.as_ref()?[Self::FIELD]).ok()
    }

    pub(super) fn to(revision: &CompositionRevision) -> Self {
        let functions = revision
            .spec
            .pipeline
            .iter()
            .map(|step| (step.function_ref.name.clone(), step.digest));
        Self {
            name: revision.spec.composition.clone(),
            revision: revision.name().into(),
            functions: functions.collect(),
        }
    }
}

pub(super) fn choose(
    catalog: &Catalog,
    kind: &Kind,
    composite: &Object,
    candidates: &[Arc<Composition>],
) -> Result<Arc<CompositionRevision>, Failure> {
    let (choice, last) = (Choice::of(composite.spec()), Pin::of(composite));
    let composition = composition(catalog, kind, &choice, last.as_ref(), candidates)?;
    let revisions = catalog.revisions_of(composition.name());
    let policy = choice
        .composition_update_policy
        .or(kind.definition.default_composition_update_policy);
    let kept =
        last.filter(|last| policy == Some(UpdatePolicy::Manual) && last.name == composition.name());
    if let Some(name) = choice
        .composition_revision_ref
        .map(|asked| asked.name)
        .or(kept.map(|last| last.revision))
    {
        let pinned = revisions
            .iter()
            .find(|revision| revision.name() == name)
            .cloned();
        return pinned.ok_or_else(|| {
            Failure::missing(format!(
                "CompositionRevision {name:?} does not exist, or is not of Composition {:?}",
                composition.name()
            ))
        });
    }
    // Until then the newest revision is of an earlier version of the Composition.
    if let Some(step) = composition
        .spec
        .pipeline
        .iter()
        .find(|step| catalog.function(&step.function_ref.name).is_none())
    {
        let (function, name) = (&step.function_ref.name, composition.name());
        return Err(Failure::missing(format!(
            "Plugin {function:?}, which step {:?} of Composition {name:?} calls, is not installed",
            step.step
        )));
    }
    let selector = choice.composition_revision_selector;
    let newest = revisions.iter().rfind(|revision| {
        selector
            .as_ref()
            .is_none_or(|labels| labels.matches(&revision.entry.metadata().labels))
    });
    newest.cloned().ok_or_else(|| {
        Failure::missing(format!(
            "no revision of Composition {:?} matches compositionRevisionSelector",
            composition.name()
        ))
    })
}

fn composition<'c>(
    catalog: &Catalog,
    kind: &Kind,
    choice: &Choice,
    last: Option<&Pin>,
    candidates: &'c [Arc<Composition>],
) -> Result<&'c Composition, Failure> {
    let named = |name: &str| {
        let found = candidates
            .iter()
            .find(|candidate| candidate.name() == name)
            .map(AsRef::as_ref);
        found.ok_or_else(|| {
            Failure::missing(format!(
                "Composition {name:?} does not exist, or is not for {}",
                kind.name()
            ))
        })
    };
    let definition = &kind.definition;
    if let Some(asked) = definition
        .enforced_composition_ref
        .as_ref()
        .or(choice.composition_ref.as_ref())
    {
        return named(&asked.name);
    }
    let has_pinned_revision = |candidate: &&Arc<Composition>| {
        let pinned = choice.composition_revision_ref.as_ref();
        pinned.is_some_and(|pinned| {
            catalog
                .revisions_of(candidate.name())
                .iter()
                .any(|revision| revision.name() == pinned.name)
        })
    };
    let selector = choice.composition_selector.as_ref();
    let mut fitting = candidates.iter().filter(|candidate| {
        selector.is_none_or(|labels| labels.matches(&candidate.entry.metadata().labels))
    });
    // A composite stays where it is when another Composition arrives, or its children would be replaced.
    let is_last =
        |candidate: &&Arc<Composition>| last.is_some_and(|last| last.name == candidate.name());
    if let Some(same) = fitting
        .clone()
        .find(has_pinned_revision)
        .or(fitting.clone().find(is_last))
    {
        return Ok(same);
    }
    match (
        selector,
        &definition.default_composition_ref,
        fitting.next(),
        last,
    ) {
        (None, Some(default), ..) => named(&default.name),
        (.., Some(first), _) => Ok(first),
        (None, _, None, Some(last)) => named(&last.name),
        (None, ..) => Err(Failure::missing(format!(
            "there is no Composition for {}",
            kind.name()
        ))),
        (Some(labels), ..) => Err(Failure::missing(format!(
            "no Composition for {} has the labels {:?}",
            kind.name(),
            labels.match_labels
        ))),
    }
}
