//! What becomes of stored children that are no longer composed.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::json;
use setpoint_model::{ObjectKey, READY, Report, SYNCED, Truth};
use setpoint_store::Entry;

use super::Family;
use super::lineage::dependencies;
use super::readiness::ChildState;
use crate::reconcile::Failure;
use crate::reconcile::hold::Loss;
use crate::reconcile::pass::Pass;

/// In the composite's status, for as long as there are any.
const FIELD: &str = "leftOver";

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
enum Fate {
    /// It may have been left out only because a sibling is unready, so it stays until that is ready.
    Kept,
    Deleting,
}

impl Pass<'_> {
    /// Stages the deletions that are safe, and returns why one of them is stuck.
    pub(super) async fn plan_leftovers(
        &mut self,
        family: &Family,
        kept: &HashSet<ObjectKey>,
        discard: &[String],
        states: &[ChildState],
        report: &mut Report,
    ) -> Result<Option<Failure>, Failure> {
        let catalog = self.stage.catalog.clone();
        let is_left = |entry: &&Arc<Entry>| {
            let is_record = catalog
                .get(entry.key.resource())
                .is_some_and(|kind| kind.is_record());
            let is_named = |given: &String| match given.split_once('/') {
                Some(parts) => parts == (entry.key.resource(), entry.key.name()),
                None => given == entry.key.name(),
            };
            !kept.contains(&entry.key) && (!is_record || discard.iter().any(is_named))
        };
        let left: Vec<_> = family.stored.iter().filter(is_left).collect();
        let earlier: BTreeMap<String, Fate> = (self.object.status.as_ref())
            .and_then(|status| BTreeMap::deserialize(status.get(FIELD)?).ok())
            .unwrap_or_default();
        if !earlier.is_empty() {
            let is_spared = |entry: &&Arc<Entry>| {
                kept.contains(&entry.key) && earlier.contains_key(&entry.key.to_string())
            };
            for entry in family.stored.iter().filter(is_spared) {
                self.withdraw_approval(entry);
            }
        }
        if left.is_empty() {
            return Ok(None);
        }
        let before = Report::of(&self.object);
        let was_ready = before
            .get(READY)
            .is_some_and(|ready| ready.status == Truth::True);
        let unready: Vec<_> = states
            .iter()
            .filter(|state| family.is_judged_by_host && !state.is_ready())
            .collect();
        let fate = |entry: &Entry| {
            let is_needy =
                dependencies(entry).any(|name| unready.iter().any(|state| state.name == name));
            match earlier.get(&entry.key.to_string()) {
                _ if entry.flags.deleting || unready.is_empty() => Fate::Deleting,
                Some(decided) => *decided,
                // An edit of a composite that never worked must be able to take a child away.
                None if is_needy || family.is_same_recipe || was_ready => Fate::Kept,
                None => Fate::Deleting,
            }
        };
        let fates: BTreeMap<_, _> = left
            .iter()
            .map(|entry| (entry.key.to_string(), fate(entry)))
            .collect();
        // One that is only kept for now is held too, so that nothing is done before a person has agreed to all of it.
        let losses = left
            .iter()
            .filter(|entry| !entry.flags.deleting && self.holds_state(entry));
        self.hold(losses.map(|entry| Loss::by_deletion(entry)).collect())?;
        let needed: HashSet<_> = left
            .iter()
            .filter(|entry| fate(entry) == Fate::Kept)
            .flat_map(|entry| dependencies(entry))
            .collect();
        let doomed = left.iter().filter(|entry| {
            fate(entry) == Fate::Deleting && !needed.contains(super::child_name(entry))
        });
        self.remove_in_order(&doomed.map(|entry| (*entry).clone()).collect::<Vec<_>>())
            .await?;
        report.fields.insert(FIELD.into(), json!(fates));
        Ok(left
            .iter()
            .filter(|entry| entry.flags.deleting)
            .find_map(|entry| {
                let synced = entry
                    .object()
                    .condition(SYNCED)
                    .filter(|synced| synced.status == Truth::False)?;
                Some(
                    Failure::new(&synced.reason, synced.message)
                        .within(&format!("{} cannot be deleted", entry.key)),
                )
            }))
    }
}
