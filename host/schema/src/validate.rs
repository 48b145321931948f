//! Validation of types and values; rules come after it.

use serde_json::{Map, Value};

use crate::check::Check;
use crate::embedded;
use crate::error::{Errors, cut};
use crate::json::{self, Partners};
use crate::node::{Kind, ListType, Node, Place};
use crate::path::Path;

pub(crate) struct Validator<'a> {
    errors: &'a mut Errors,
    /// An error was found that rules cannot be run past.
    blocked: bool,
    allows_duplicates: bool,
    saw_duplicates: bool,
}

impl<'a> Validator<'a> {
    fn new(errors: &'a mut Errors) -> Self {
        Self {
            errors,
            blocked: false,
            allows_duplicates: false,
            saw_duplicates: false,
        }
    }

    /// Adds what is wrong with `value` to `errors`, and tells whether rules can be run on it.
    pub fn run(
        node: &Node,
        value: &Value,
        old: Option<&Value>,
        path: &Path,
        place: Place,
        errors: &mut Errors,
    ) -> bool {
        let before = errors.len();
        let mut strict = Validator::new(errors);
        strict.value(node, value, None, path, place);
        let Validator {
            blocked,
            saw_duplicates,
            ..
        } = strict;
        let Some(old) = old.filter(|_| errors.len() > before) else {
            return !blocked;
        };
        // Ratcheting: what an update leaves as it was is not held against it. Only a write with errors pays for this.
        errors.truncate(before);
        let mut lenient = Validator::new(errors);
        lenient.allows_duplicates = saw_duplicates && {
            let mut ignored = Errors::default();
            let mut of_old = Validator::new(&mut ignored);
            of_old.value(node, old, None, path, place);
            of_old.saw_duplicates
        };
        lenient.value(node, value, Some(old), path, place);
        !lenient.blocked
    }

    fn value(
        &mut self,
        node: &Node,
        value: &Value,
        old: Option<&Value>,
        path: &Path,
        place: Place,
    ) {
        if self.errors.is_full() || old == Some(value) {
            return;
        }
        if !(node.kind.admits(value) || node.nullable && value.is_null()) {
            self.blocked = true;
            return self.errors.add(path, || wrong_type(node, value));
        }
        for check in &node.checks {
            self.check(node, check, value, path, place);
        }
        match value {
            Value::Object(fields) => self.object(node, fields, old, path, place),
            Value::Array(items) => self.list(node, items, old, path),
            _ => {}
        }
    }

    fn check(&mut self, node: &Node, check: &Check, value: &Value, path: &Path, place: Place) {
        let satisfies = |alternative: &&Node| {
            let mut probe = Errors::probe();
            Validator::new(&mut probe).value(alternative, value, None, path, place);
            !probe.is_full()
        };
        let holds = match check {
            Check::AllOf(_) | Check::AnyOf(_) | Check::OneOf(_) | Check::Not(_)
                if value.is_null() =>
            {
                true
            }
            Check::AllOf(all) => {
                return all
                    .iter()
                    .for_each(|part| self.value(part, value, None, path, place));
            }
            Check::AnyOf(alternatives) => alternatives.iter().any(|one| satisfies(&one)),
            Check::OneOf(alternatives) => alternatives.iter().filter(satisfies).count() == 1,
            Check::Not(refused) => !satisfies(&&**refused),
            _ => check.holds(value),
        };
        if !holds {
            self.blocked |= check.guards_rules();
            self.errors.add(path, || {
                let message = check.explain(value, node.secret);
                match check {
                    Check::AnyOf(all) | Check::OneOf(all) => {
                        format!("{message}: {}", outcomes(all, value, place))
                    }
                    _ => message,
                }
            });
        }
    }

    fn object(
        &mut self,
        node: &Node,
        fields: &Map<String, Value>,
        old: Option<&Value>,
        path: &Path,
        place: Place,
    ) {
        for name in &node.required {
            if !fields.contains_key(name) && !place.is_status(name) {
                self.blocked = true;
                self.errors
                    .add(&path.field(name), || match node.property(name) {
                        Some(field) => format!("is required: give {}", field.kind.described()),
                        None => "is required".into(),
                    });
            }
        }
        if node.embedded && place == Place::Within {
            embedded::validate(fields, path, self.errors);
        }
        if node.properties.is_empty() && node.additional.is_none() {
            return;
        }
        for (name, value) in fields {
            if let Some(child) = node.child(name)
                && !place.is_status(name)
            {
                self.value(
                    child,
                    value,
                    old.and_then(|old| old.get(name)),
                    &path.field(name),
                    Place::Within,
                );
            }
        }
    }

    fn list(&mut self, node: &Node, items: &[Value], old: Option<&Value>, path: &Path) {
        if let Some(item_node) = &node.items {
            let partners = Partners::new(node.list_type.keys(), old);
            for (index, item) in items.iter().enumerate() {
                self.value(
                    item_node,
                    item,
                    partners.of(item),
                    &path.index(index),
                    Place::Within,
                );
            }
        }
        if node.list_type != ListType::Atomic && items.len() > 1 && !self.allows_duplicates {
            self.refuse_duplicates(node.list_type.keys(), items, path);
        }
    }

    fn refuse_duplicates(&mut self, keys: &[String], items: &[Value], path: &Path) {
        let order = |a: usize, b: usize| match keys {
            [] => json::compare(&items[a], &items[b]),
            _ => json::compare_keys(keys, &items[a], &items[b]),
        };
        let mut sorted: Vec<_> = (0..items.len()).collect();
        sorted.sort_by(|&a, &b| order(a, b));
        for pair in sorted
            .windows(2)
            .filter(|pair| order(pair[0], pair[1]).is_eq())
        {
            self.saw_duplicates = true;
            self.errors.add(&path.index(pair[1]), || match keys {
                [] => format!("is a duplicate of item {}; the items must differ", pair[0]),
                _ => format!(
                    "is a duplicate of item {}; the items must differ in {}",
                    pair[0],
                    keys.join(" or ")
                ),
            });
        }
    }
}

fn wrong_type(node: &Node, value: &Value) -> String {
    let wanted = node.kind.described();
    match (node.kind, value) {
        (Kind::Integer | Kind::IntOrString, Value::Number(_)) => {
            format!("must be {wanted}: no fraction, and within 64 bits")
        }
        (Kind::String, Value::Number(_) | Value::Bool(_)) => {
            format!(
                "must be a string, not {}; put it in quotes",
                json::type_name(value)
            )
        }
        _ => format!("must be {wanted}, not {}", json::type_name(value)),
    }
}

/// How the value fares with each alternative.
fn outcomes(alternatives: &[Node], value: &Value, place: Place) -> String {
    let outcomes = alternatives
        .iter()
        .take(8)
        .zip(1..)
        .map(|(alternative, number)| {
            let mut errors = Errors::default();
            Validator::new(&mut errors).value(alternative, value, None, &Path::ROOT, place);
            match errors.finish() {
                Ok(()) if alternative.required.is_empty() => format!("({number}) is satisfied"),
                Ok(()) => format!(
                    "({number}) is satisfied by {}",
                    alternative.required.join(", ")
                ),
                Err(errors) => format!("({number}) {}", cut(&errors[0].to_string(), 200)),
            }
        });
    outcomes.collect::<Vec<_>>().join("; ")
}
