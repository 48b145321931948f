//! A child that is made from a sibling's status may come out empty while that sibling is unready.
//! It then stays as it is stored.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, json};
use setpoint_model::{Object, READY, Report, Truth};
use setpoint_store::{Entry, Mutation};

use super::Family;
use super::lineage::{Child, child_name};

/// In the composite's status: each child that a change is withheld from, and the sibling that it waits for.
const FIELD: &str = "frozen";

pub(super) struct Freeze {
    /// The children that are observed to be unready.
    unready: Vec<String>,
    is_same_recipe: bool,
    was_ready: bool,
    before: BTreeMap<String, String>,
    now: BTreeMap<String, String>,
}

impl Freeze {
    pub fn new(composite: &Object, desired: &[Child], family: &Family) -> Self {
        let is_unready = |stored: &Entry| {
            let mut desired = desired.iter();
            desired
                .find(|child| child.name == child_name(stored))
                .is_some_and(|child| !child.ready.unwrap_or_else(|| stored.object().is(READY)))
        };
        let observed = family.stored.iter().filter(|child| child.flags.has_status);
        let unready = observed.filter(|child| family.is_judged_by_host && is_unready(child));
        let before = composite
            .status
            .as_ref()
            .and_then(|status| status.get(FIELD));
        Self {
            unready: unready.map(|child| child_name(child).into()).collect(),
            is_same_recipe: family.is_same_recipe,
            was_ready: Report::of(composite)
                .get(READY)
                .is_some_and(|ready| ready.status == Truth::True),
            before: before
                .and_then(|before| BTreeMap::deserialize(before).ok())
                .unwrap_or_default(),
            now: BTreeMap::new(),
        }
    }

    /// For a child that declares what it needs, there is nothing to guess.
    pub fn covers(&self, child: &Child) -> bool {
        (child.depends_on.iter()).any(|name| self.unready.contains(name))
    }

    /// Whether an unready sibling, which the child did not declare, may be the cause of this change.
    pub fn withholds(&mut self, name: &str, stored: &Entry, change: &Mutation) -> bool {
        let known = (self.before.get(name)).filter(|cause| self.unready.contains(cause));
        let Some(cause) = known.or_else(|| self.unready.iter().find(|other| *other != name)) else {
            return false;
        };
        let began_with_it = known.is_some() || self.was_ready;
        let empties = || {
            let new: Value = serde_json::from_str(change.draft.as_str()).unwrap_or_default();
            let old = stored.object().content;
            old.iter().any(|(field, old)| is_lost(old, &new[field]))
        };
        // An edit goes through, unless it would take the values with it.
        let is_withheld = match (self.is_same_recipe, began_with_it) {
            (true, true) => true,
            (false, false) => false,
            _ => empties(),
        };
        if is_withheld {
            self.now.insert(name.into(), cause.clone());
        }
        is_withheld
    }

    pub fn report(self, report: &mut Report) {
        if !self.now.is_empty() {
            report.fields.insert(FIELD.into(), json!(self.now));
        }
    }
}

/// Whether a value anywhere in `old` is absent or blank in `new`.
fn is_lost(old: &Value, new: &Value) -> bool {
    let is_blank = |value: &Value| value.is_null() || value == "";
    match old {
        Value::Object(fields) => fields.iter().any(|(name, old)| is_lost(old, &new[name])),
        Value::Array(items) => (items.iter().enumerate()).any(|(at, old)| is_lost(old, &new[at])),
        _ => !is_blank(old) && is_blank(new),
    }
}
