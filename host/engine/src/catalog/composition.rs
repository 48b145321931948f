//! Compositions and their revisions, parsed once.

use std::collections::HashMap;
use std::sync::Arc;

use setpoint_model::kinds::{CompositionSpec, PluginSpec, RevisionSpec, function_names};
use setpoint_store::Entry;

use super::{Catalog, spec_of};

pub(crate) struct Composition {
    pub entry: Arc<Entry>,
    pub spec: CompositionSpec,
}

/// A Composition as it was at one time, with each function fixed by digest.
pub(crate) struct CompositionRevision {
    pub entry: Arc<Entry>,
    pub spec: RevisionSpec,
}

impl Composition {
    pub fn name(&self) -> &str {
        self.entry.key.name()
    }
}

impl CompositionRevision {
    pub fn name(&self) -> &str {
        self.entry.key.name()
    }
}

impl Catalog {
    /// Shares with the catalog before whatever has not changed.
    pub(super) fn add_compositions(
        &mut self,
        before: &Self,
        compositions: Vec<Arc<Entry>>,
        revisions: Vec<Arc<Entry>>,
    ) {
        let known: HashMap<_, _> = before
            .all_compositions
            .iter()
            .map(|known| (known.entry.revision, known))
            .collect();
        for entry in compositions {
            let parse = || {
                Some(Arc::new(Composition {
                    spec: spec_of(&entry)?,
                    entry: entry.clone(),
                }))
            };
            self.all_compositions
                .extend(known.get(&entry.revision).copied().cloned().or_else(parse));
        }
        let mut by_type: HashMap<_, Vec<_>> = HashMap::new();
        for composition in &self.all_compositions {
            let composite = &composition.spec.composite_type_ref;
            let group = composite
                .api_version
                .rsplit_once('/')
                .map_or("", |(group, _)| group);
            by_type
                .entry((group, composite.kind.as_str()))
                .or_default()
                .push(composition.clone());
        }
        for kind in self.kinds.values().filter(|kind| kind.source.is_some()) {
            let composed_as = kind.definition.claim_of.as_deref().unwrap_or(kind.name());
            let found = by_type.get(&(kind.definition.group.as_str(), composed_as));
            self.compositions
                .extend(found.map(|all| (kind.resource.clone(), all.clone())));
        }
        let known: HashMap<_, _> = before
            .revisions
            .values()
            .flatten()
            .map(|known| (known.entry.revision, known))
            .collect();
        for entry in revisions {
            let parse = || {
                Some(Arc::new(CompositionRevision {
                    spec: spec_of(&entry)?,
                    entry: entry.clone(),
                }))
            };
            if let Some(revision) = known.get(&entry.revision).copied().cloned().or_else(parse) {
                self.revisions
                    .entry(revision.spec.composition.clone())
                    .or_default()
                    .push(revision);
            }
        }
        self.revisions
            .values_mut()
            .for_each(|all| all.sort_by_key(|revision| revision.spec.revision));
    }

    pub(crate) fn revisions_of(&self, composition: &str) -> &[Arc<CompositionRevision>] {
        self.revisions.get(composition).map_or(&[], Vec::as_slice)
    }

    /// The installed Plugin that a `functionRef` means.
    pub(crate) fn function(&self, reference: &str) -> Option<(&String, &PluginSpec)> {
        function_names(reference).find_map(|name| self.plugins.get_key_value(name))
    }

    /// The Compositions with a step that may mean this Plugin.
    pub(crate) fn callers_of<'a>(
        &'a self,
        plugin: &'a str,
    ) -> impl Iterator<Item = &'a Arc<Composition>> {
        let calls = move |composition: &&Arc<Composition>| {
            composition
                .spec
                .pipeline
                .iter()
                .any(|step| function_names(&step.function_ref.name).any(|name| name == plugin))
        };
        self.all_compositions.iter().filter(calls)
    }
}
