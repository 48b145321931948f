//! Notices when another writer keeps undoing what a composite sets on a child.

use std::collections::HashMap;
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::{Value, json};
use setpoint_model::{Digest, Object, ObjectKey, diff};
use setpoint_store::Entry;
use tokio::time::Instant;

use crate::Kind;
use crate::error::abridge;
use crate::reconcile::Failure;
use crate::reconcile::pass::Pass;

/// The same repair this many times, each soon after the last, is a fight.
const ROUNDS: u32 = 4;
const SOON: Duration = Duration::from_secs(10);
/// Once a composite has spent its allowance, this is the least time between two such repairs.
const COST_OF_A_ROUND: Duration = Duration::from_millis(900);

/// The recent repairs of each composite's children.
#[derive(Default)]
pub(in crate::reconcile) struct Contests(Mutex<HashMap<ObjectKey, HashMap<ObjectKey, Repair>>>);

struct Repair {
    to: Digest,
    rounds: u32,
    at: Instant,
    description: String,
}

impl Contests {
    pub fn forget(&self, composite: &ObjectKey) {
        self.0.lock().remove(composite);
    }
}

/// What a Composition sets.
pub(super) fn composed_part(object: Object) -> Value {
    let mut part = Value::Object(object.content);
    part["metadata"] =
        json!({"labels": object.metadata.labels, "annotations": object.metadata.annotations});
    part
}

impl Pass<'_> {
    /// Counts the write that was staged last, which puts a child back.
    pub(super) fn count_repair(&mut self, kind: &Kind, stored: Option<&Entry>) {
        let Some(staged) = self.stage.transaction.mutations.last() else {
            return;
        };
        let Ok(wanted) = serde_json::from_str(staged.draft.as_str()).map(composed_part) else {
            return;
        };
        let to = Digest::of(wanted.to_string().as_bytes());
        let what = match stored {
            Some(stored) => {
                let changes = diff(Some(&composed_part(stored.object())), Some(&wanted));
                format!(
                    "changing {} of",
                    abridge(changes.into_iter().map(|change| change.path), ", ")
                )
            }
            None => "deleting".into(),
        };
        let mut contests = self.engine.reconciler.contests.0.lock();
        let repairs = contests.entry(self.entry.key.clone()).or_default();
        let rounds = repairs
            .get(&staged.key)
            .filter(|last| last.to == to && last.at.elapsed() < SOON)
            .map_or(1, |last| last.rounds + 1);
        let description = format!("another writer keeps {what} {}", kind.describe(&staged.key));
        repairs.insert(
            staged.key.clone(),
            Repair {
                to,
                rounds,
                at: Instant::now(),
                description,
            },
        );
        if rounds >= ROUNDS {
            self.done.cost = COST_OF_A_ROUND;
        }
    }

    pub(super) fn contest(&mut self) -> Option<Failure> {
        let mut contests = self.engine.reconciler.contests.0.lock();
        let repairs = contests.get_mut(&self.entry.key)?;
        repairs.retain(|_, repair| repair.at.elapsed() < SOON);
        let mut fights: Vec<_> = repairs
            .values()
            .filter(|repair| repair.rounds >= ROUNDS)
            .map(|repair| repair.description.clone())
            .collect();
        if repairs.is_empty() {
            contests.remove(&self.entry.key);
        }
        drop(contests);
        fights.sort();
        let first = fights.into_iter().next()?;
        self.again_in(SOON);
        Some(Failure::new(
            "Contested",
            format!("{first}: stop that writer, or take the field out of the Composition"),
        ))
    }
}
