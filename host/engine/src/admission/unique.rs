//! Values that only one object of a kind may have, whatever its namespace.

use serde_json::Value;
use setpoint_model::kinds::NAMESPACES;
use setpoint_model::{FieldError, Object, ObjectKey};
use setpoint_store::{Guard, Range};

use super::Stage;
use crate::{Error, Kind};

impl Stage<'_> {
    /// Looks only at values that the object did not have before. The refusal does not say who has one.
    pub(super) fn check_unique(
        &mut self,
        kind: &Kind,
        key: &ObjectKey,
        object: &Object,
        before: Option<&Object>,
    ) -> Result<(), Error> {
        let mut faults = Vec::new();
        for field in &kind.definition.unique_fields {
            let held = before.map_or(&[][..], |before| values(before.spec(), field));
            let mut wanted = Vec::from_iter(values(object.spec(), field));
            wanted.retain(|value| !held.contains(value));
            if wanted.is_empty() {
                continue;
            }
            for value in self.taken(key, field, &wanted) {
                let kind = kind.name();
                let message = format!(
                    "{value} is in use by another {kind}; it is free once that gives it up"
                );
                faults.push(FieldError::new(field.trim_start_matches('.'), message));
            }
        }
        match faults.is_empty() {
            true => Ok(()),
            false => Err(faults.into()),
        }
    }

    /// The write commits only if no spec of the kind has changed since, in any namespace.
    fn taken<'a>(&mut self, key: &ObjectKey, field: &str, wanted: &[&'a Value]) -> Vec<&'a Value> {
        let mut list = |resource, namespace: &str| {
            let (since, entries) = self.engine.store.list(Range {
                resource,
                namespace: Some(namespace),
            });
            self.guard(Guard::Listed {
                range: ObjectKey::new(resource, namespace, ""),
                count: entries.len(),
                since,
                specs_only: true,
            });
            entries
        };
        let mut stored = list(key.resource(), "");
        for namespace in list(NAMESPACES, "") {
            stored.extend(list(key.resource(), namespace.key.name()));
        }
        let staged = self.transaction.mutations.iter();
        let staged = Vec::from_iter(staged.filter(|it| it.key.resource() == key.resource()));
        stored.retain(|entry| !staged.iter().any(|it| it.key == entry.key));
        let staged = staged.iter().filter(|it| !it.flags.gone);
        let others = (stored.iter().map(|entry| (&entry.key, entry.json())))
            .chain(staged.map(|it| (&it.key, it.draft.as_str())))
            .filter(|(other, _)| *other != key);
        let texts = Vec::from_iter(wanted.iter().map(ToString::to_string));
        let mut taken = Vec::new();
        // Few objects have the text anywhere, and only those are parsed.
        for (_, json) in others.filter(|(_, json)| texts.iter().any(|text| json.contains(text))) {
            let other: Value = serde_json::from_str(json).unwrap_or_default();
            let theirs = values(&other["spec"], field);
            taken.extend(wanted.iter().filter(|value| theirs.contains(value)));
        }
        taken
    }
}

/// The field's value, or the items of a list.
fn values<'a>(spec: &'a Value, field: &str) -> &'a [Value] {
    let names = field.split('.').skip(2);
    match names.fold(spec, |value, name| &value[name]) {
        Value::Null => &[],
        Value::Array(items) => items,
        value => std::slice::from_ref(value),
    }
}
