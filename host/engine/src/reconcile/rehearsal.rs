//! The real loop on a fork of the store. Functions and policies run as ever; drivers only look and plan.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::FutureExt;
use parking_lot::Mutex;
use serde_json::{Map, Value};
use setpoint_model::{
    Condition, FieldChange, ObjectKey, READY, Report, Truth, UNKNOWN, generate_name, generate_uid,
};
use setpoint_sandbox::wit::drive::Action;
use setpoint_store::Change;

use super::Failure;
use super::hold::Loss;
use super::pass::{self, Pass, report_of};
use super::queue::{Done, Urgency};
use crate::replicas::Question;
use crate::{Engine, Error};

/// Enough for a long chain of dependencies. An object that wants more never settles.
const MAX_PASSES: usize = 64;
const MAX_TIME: Duration = Duration::from_secs(120);

pub(crate) struct Rehearsal {
    pub real: Arc<Engine>,
    /// What is random stands as [`UNKNOWN`]. If not, what is staged here will be committed for real.
    pub is_preview: bool,
    pub notes: Mutex<Notes>,
}

/// What a plan shows that the fork's objects do not.
#[derive(Default)]
pub(crate) struct Notes {
    /// By the object whose pass would be held.
    pub losses: BTreeMap<ObjectKey, Vec<Loss>>,
    /// What drivers would do outside.
    pub outside: BTreeMap<ObjectKey, (&'static str, Vec<FieldChange>)>,
    /// Why each object's last pass failed.
    pub failures: BTreeMap<ObjectKey, Failure>,
    names: usize,
}

impl Rehearsal {
    pub fn new(real: Arc<Engine>, is_preview: bool) -> Self {
        Self {
            real,
            is_preview,
            notes: Mutex::default(),
        }
    }

    pub(super) fn note_losses(&self, holder: &ObjectKey, losses: Vec<Loss>) {
        let mut notes = self.notes.lock();
        let known = notes.losses.entry(holder.clone()).or_default();
        known.retain(|known| losses.iter().all(|loss| loss.id != known.id));
        known.extend(losses);
    }

    pub(super) fn note_outcome(&self, key: &ObjectKey, failure: Option<&Failure>) {
        match failure {
            Some(failure) => self
                .notes
                .lock()
                .failures
                .insert(key.clone(), failure.clone()),
            None => self.notes.lock().failures.remove(key),
        };
    }

    /// The fork has not run the passes that read these, but the real loop knows which did.
    pub fn wake_readers(&self, fork: &Engine, changes: &[Change]) {
        for reader in changes
            .iter()
            .flat_map(|change| self.real.reconciler.dependents.of_object(&change.entry.key))
        {
            fork.reconciler.queue.wake(&reader, Urgency::Changed);
        }
    }
}

impl Engine {
    pub(crate) fn preview(&self) -> Option<&Rehearsal> {
        self.rehearsal
            .as_ref()
            .filter(|rehearsal| rehearsal.is_preview)
    }

    pub(crate) fn new_uid(&self) -> String {
        self.preview().map_or_else(generate_uid, |_| UNKNOWN.into())
    }

    pub(crate) fn new_name(&self, prefix: &str) -> String {
        let Some(preview) = self.preview() else {
            return generate_name(prefix);
        };
        let mut notes = preview.notes.lock();
        notes.names += 1;
        match notes.names {
            1 => format!("{prefix}{UNKNOWN}"),
            count => format!("{prefix}{UNKNOWN}-{count}"),
        }
    }

    /// Passes over these and all below them, and over whatever that wakes, until nothing is left to do.
    pub(crate) async fn rehearse(self: &Arc<Self>, mut roots: Vec<ObjectKey>) -> Result<(), Error> {
        let queue = &self.reconciler.queue;
        while let Some(key) = roots.pop() {
            queue.wake(&key, Urgency::Changed);
            roots.extend(
                self.store
                    .children(&key)
                    .iter()
                    .map(|child| child.key.clone()),
            );
        }
        let (start, mut passes, mut asked) = (Instant::now(), HashMap::new(), HashSet::new());
        while let Some(key) = self.next_to_rehearse(&mut asked).await {
            if start.elapsed() > MAX_TIME {
                return Err(Error::TooLarge(format!(
                    "the plan was not complete after {MAX_TIME:?}: plan less at once"
                )));
            }
            let count = passes.entry(key.clone()).or_insert(0);
            *count += 1;
            if *count > MAX_PASSES {
                queue.done(&key, Done::default());
            } else {
                pass::run(self.clone(), key).boxed().await;
            }
            tokio::task::yield_now().await;
        }
        Ok(())
    }

    /// When none is left, other replicas may know of readers of the changes that they were not yet `asked` about.
    async fn next_to_rehearse(&self, asked: &mut HashSet<ObjectKey>) -> Option<ObjectKey> {
        let queue = &self.reconciler.queue;
        if let Some(key) = queue.next().now_or_never() {
            return Some(key);
        }
        let real = &self.rehearsal.as_ref()?.real;
        real.replicas.as_ref()?;
        let mut changed = Vec::new();
        for Change { entry, .. } in self.store.divergence().0 {
            changed.extend(
                asked
                    .insert(entry.key.clone())
                    .then(|| entry.key.as_str().to_owned()),
            );
        }
        if !changed.is_empty() {
            let told: Vec<Vec<String>> = real.ask_others(Question::Readers(changed)).await;
            for reader in told
                .iter()
                .flatten()
                .filter_map(|key| ObjectKey::parse(key))
            {
                queue.wake(&reader, Urgency::Changed);
            }
        }
        queue.next().now_or_never()
    }
}

impl Pass<'_> {
    /// Notes what the driver would do, and goes on as if that had worked.
    pub(super) async fn rehearse_driver(
        &mut self,
        plugin: &str,
        rehearsal: &Rehearsal,
    ) -> Result<(), Failure> {
        let key = self.entry.key.clone();
        let is_new = self.object.metadata.uid == UNKNOWN;
        let waits_for_unknown = serde_json::to_string(&self.object.content)
            .is_ok_and(|content| content.contains(UNKNOWN));
        let proposed = match self.propose(plugin).await {
            Ok(proposed) => Some(proposed),
            Err(_) if waits_for_unknown || (is_new && self.entry.owner.is_some()) => None,
            Err(failure) => return Err(failure),
        };
        let (mut report, action, changes) = match proposed {
            Some((seen, proposal)) => (
                report_of(plugin, &seen.status, seen.conditions)?,
                proposal.action,
                proposal.changes,
            ),
            None => (
                Report::of(&self.object),
                if is_new {
                    Action::Create
                } else {
                    Action::Update
                },
                Vec::new(),
            ),
        };
        let name = match action {
            Action::None => {
                rehearsal.notes.lock().outside.remove(&key);
                // Its stored status is as good, and writing another would only wake its owner.
                if self.is_repeat() {
                    return Ok(());
                }
                "none"
            }
            Action::Create => "create",
            Action::Update => "update",
            Action::Replace => "replace",
        };
        if action == Action::Replace && self.holds_state(&self.entry) {
            self.hold(vec![Loss::by_replacement(&self.entry, &self.object)])?;
        }
        if action != Action::None {
            let parse = |text: Option<String>| serde_json::from_str(&text?).ok();
            let changes = changes
                .into_iter()
                .map(|change| FieldChange::new(change.path, parse(change.old), parse(change.new)));
            rehearsal
                .notes
                .lock()
                .outside
                .insert(key, (name, changes.collect()));
            report.conditions.clear();
        }
        if matches!(action, Action::Create | Action::Replace) {
            fill_with_unknowns(
                &self.kind.definition.schema()["properties"]["status"],
                &mut report.fields,
            );
        }
        if report.get(READY).is_none() {
            report.set(Condition::new(READY, Truth::True, "Planned", ""));
        }
        Ok(self.report(report, None)?)
    }
}

/// Stands in for every text that the kind's status will have, so that what is made from one shows as unknown too.
fn fill_with_unknowns(schema: &Value, fields: &mut Map<String, Value>) {
    for (name, field) in schema["properties"].as_object().into_iter().flatten() {
        if field["type"] == "string" && field.get("enum").is_none() && field.get("format").is_none()
        {
            fields.insert(name.clone(), UNKNOWN.into());
        } else if field["type"] == "object"
            && field.get("required").is_none()
            && let Value::Object(inner) = fields.entry(name).or_insert_with(|| Map::new().into())
        {
            fill_with_unknowns(field, inner);
        }
    }
}
