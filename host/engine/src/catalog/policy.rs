//! One Policy, and the writes that it judges.

use setpoint_model::ObjectKey;
use setpoint_model::kinds::{Match, Mode, NAMESPACES, Operation, POLICIES, PolicySpec};
use setpoint_store::Entry;

use super::Kind;

pub(crate) struct Policy {
    pub name: String,
    pub plugin: String,
    pub mode: Mode,
    /// As JSON.
    pub settings: String,
    matching: Match,
}

impl Policy {
    pub fn new(entry: &Entry, spec: PolicySpec) -> Self {
        Self {
            name: entry.key.name().into(),
            plugin: spec.plugin_ref.name,
            mode: spec.mode,
            settings: spec
                .settings
                .map_or("{}".into(), |settings| settings.get().into()),
            matching: spec.r#match.unwrap_or_default(),
        }
    }

    pub fn judges(&self, operation: Operation, kind: &Kind, key: &ObjectKey) -> bool {
        let Match {
            kinds,
            namespaces,
            operations,
        } = &self.matching;
        let admits = |list: &[String], test: &dyn Fn(&str) -> bool| {
            list.is_empty() || list.iter().any(|item| item == "*" || test(item))
        };
        let names_kind = |item: &str| {
            let (name, group) = item
                .split_once('.')
                .unwrap_or((item, &kind.definition.group));
            group == kind.definition.group
                && (name.eq_ignore_ascii_case(kind.name()) || name == kind.definition.names.plural)
        };
        let namespace = if kind.is(NAMESPACES) {
            key.name()
        } else {
            key.namespace()
        };
        // A broken Policy must not be able to keep itself, or any other, from being mended.
        let is_way_out =
            kind.is(POLICIES) && (operation == Operation::Delete || key.name() == self.name);
        let is_named = if operations.is_empty() {
            operation != Operation::Delete
        } else {
            operations.contains(&operation)
        };
        is_named
            && !is_way_out
            && admits(kinds, &names_kind)
            && admits(namespaces, &|item| item == namespace)
    }
}
