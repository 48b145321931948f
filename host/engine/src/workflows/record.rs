//! A Run as the executor sees it: the record that is its status, and what is sealed beside that.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use setpoint_model::kinds::TemplateStep;
use setpoint_model::{
    Condition, Digest, Generation, ObjectKey, READY, Report, Revision, STALLED, Truth,
};
use setpoint_store::Entry;

use super::references::Path;
use crate::access::Identity;
use crate::admission::{Action, Author, Stage};
use crate::approvals::{self, State};
use crate::{Engine, Error};

const MAX_MESSAGE_BYTES: usize = 2000;

/// Of a step, and of a Run, which has that of its present step.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Phase {
    #[default]
    Pending,
    /// Stored before the action is called. Found at a start, it means that the outcome is unknown.
    Running,
    Waiting,
    NeedsAnswer,
    Succeeded,
    Failed,
    Cancelled,
    Skipped,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Record {
    pub caller: String,
    pub template: Pin,
    /// Of the spec as it was sent, so that the same one again is no change.
    pub fingerprint: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cancelled_by: Option<String>,
    pub steps: Vec<StepRecord>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Pin {
    pub uid: String,
    pub generation: Generation,
    /// Of its spec.
    pub digest: Digest,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct StepRecord {
    pub name: String,
    pub action: String,
    pub digest: Digest,
    pub idempotency_key: String,
    pub summary: String,
    /// None until the step has been checked with all of its settings known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repeatable: Option<bool>,
    #[serde(flatten)]
    pub course: Course,
}

/// What has become of a step.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(super) struct Course {
    pub phase: Phase,
    pub attempts: u32,
    pub failures: u32,
    /// An attempt may have had its effect, although none is known to have.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub in_doubt: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub started_at: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub finished_at: Option<Timestamp>,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approval: Option<Awaited>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub answers: Vec<Value>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Awaited {
    /// Empty for a GlobalApproval.
    pub namespace: String,
    pub name: String,
}

/// It is dropped when the Run ends.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Sealed {
    pub caller: Identity,
    pub steps: Vec<TemplateStep>,
    /// When the Template was written.
    pub written_at: Revision,
    /// `input`, `steps` and `run`, in clear.
    pub variables: Value,
    pub secret_paths: Vec<Path>,
}

#[derive(Clone)]
pub(super) struct Run {
    pub key: ObjectKey,
    pub uid: String,
    pub record: Record,
    pub sealed: Sealed,
}

impl Course {
    pub fn turn(&mut self, phase: Phase, message: &str) {
        self.phase = phase;
        self.message = message[..message.floor_char_boundary(MAX_MESSAGE_BYTES)].into();
        if matches!(phase, Phase::Succeeded | Phase::Failed | Phase::Cancelled) {
            self.finished_at = Some(Timestamp::now());
        }
    }
}

impl Record {
    /// The first step that has not succeeded.
    pub fn present(&self) -> Option<usize> {
        let mut steps = self.steps.iter();
        steps.position(|step| step.course.phase != Phase::Succeeded)
    }

    pub fn phase(&self) -> Phase {
        match self.present().map(|index| self.steps[index].course.phase) {
            None => Phase::Succeeded,
            Some(Phase::Pending) => Phase::Running,
            Some(phase) => phase,
        }
    }

    fn is_over(&self) -> bool {
        matches!(
            self.phase(),
            Phase::Succeeded | Phase::Failed | Phase::Cancelled
        )
    }

    pub fn report(&self) -> Report {
        let (mut status, phase) = (json!(self), self.phase());
        status["phase"] = json!(phase);
        let mut message = String::new();
        if let Some(step) = self.present().map(|index| &self.steps[index]) {
            status["step"] = json!(step.name);
            let said = Some(&step.course.message).filter(|said| !said.is_empty());
            message = format!("step {:?}: {}", step.name, said.unwrap_or(&step.summary));
        }
        let mut report = Report::from_status(status).unwrap_or_default();
        let condition = |name, truth| Condition::new(name, truth, &format!("{phase:?}"), &message);
        report.set(match phase {
            Phase::Succeeded => condition(READY, Truth::True),
            _ => condition(READY, Truth::False),
        });
        if matches!(phase, Phase::NeedsAnswer | Phase::Failed | Phase::Cancelled) {
            report.set(condition(STALLED, Truth::True));
        }
        report
    }
}

impl Engine {
    /// Fails for a Run that has ended.
    pub(super) fn open_run(&self, entry: &Entry) -> Result<Run, Error> {
        let record: Record = serde_json::from_value(entry.object().status.unwrap_or_default())
            .map_err(|error| Error::Internal(format!("{} is unreadable: {error}", entry.key)))?;
        if entry.sealed.is_none() {
            return Err(Error::Conflict(format!(
                "Run {:?} has ended: it is {:?}",
                entry.key.name(),
                record.phase()
            )));
        }
        Ok(Run {
            key: entry.key.clone(),
            uid: entry.metadata().uid.clone(),
            record,
            sealed: self.open_beside(entry)?,
        })
    }

    /// Stores a change to the Run as it is now. When that ends the Run, what it still asks for is withdrawn.
    pub(super) async fn amend_run(
        &self,
        (key, uid): (&ObjectKey, &str),
        (author, action): (Author, Action),
        change: &(dyn Fn(&mut Run) -> Result<(), Error> + Sync),
    ) -> Result<(), Error> {
        let attempt = || async {
            let entry = self.store.get(key).filter(|it| it.metadata().uid == uid);
            let entry = entry.ok_or_else(|| Error::NotFound(format!("{key} was deleted")))?;
            let mut run = self.open_run(&entry)?;
            change(&mut run)?;
            let mut stage = Stage::new(self, author.clone());
            let mut sealed = None;
            if run.record.is_over() {
                for step in &mut run.record.steps {
                    self.close_step(&mut stage, &mut step.course);
                }
            } else {
                sealed = Some(self.seal_beside(key, &run.sealed)?);
            }
            stage.update_record(&entry, run.record.report(), sealed, action);
            stage.commit().await.map(drop)
        };
        self.locks.objects.retry(key, attempt).await
    }

    fn close_step(&self, stage: &mut Stage<'_>, course: &mut Course) {
        if course.phase == Phase::Pending {
            course.phase = Phase::Skipped;
        }
        let key = (course.approval.as_ref()).map(|it| approvals::key_in(&it.namespace, &it.name));
        let approval = key.and_then(|key| self.store.get(&key));
        if let Some(pending) = approval.filter(|approval| approval.sealed.is_some()) {
            let message = "was withdrawn, since its Run has ended";
            State::ended(approvals::Phase::Withdrawn, message).stage(stage, &pending);
        }
    }
}
