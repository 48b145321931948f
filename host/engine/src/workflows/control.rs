//! Cancelling a Run, and answering one that has stopped to ask.

use std::sync::Arc;

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};
use setpoint_model::kinds::{RUNS, Verb};
use setpoint_model::{ObjectKey, whole_seconds};
use setpoint_store::Entry;

use super::record::{Phase, Run};
use super::step::MAX_OUTPUT_BYTES;
use crate::admission::{Action, Author};
use crate::requests::not_found;
use crate::{Caller, Engine, Error};

/// What became of a step whose outcome the Run does not know.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Answer {
    pub answer: Choice,
    /// For `done`: what later steps read as the step's output.
    pub output: Option<Value>,
    /// The answer counts only if this is the step that asks.
    pub step: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, serde::Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Choice {
    /// It had no effect, so it is to be tried again.
    Retry,
    /// It had its effect, so the Run goes on.
    Done,
    Fail,
}

impl Engine {
    /// No further step begins. One that is in flight ends first, and nothing is undone. Returns the Run.
    pub async fn cancel_run(&self, caller: &Caller, key: &ObjectKey) -> Result<Arc<Entry>, Error> {
        let change = |run: &mut Run| {
            let name = || caller.name().to_owned();
            run.record.cancelled_by.get_or_insert_with(name);
            Ok(())
        };
        self.steer(caller, key, Action::Cancelled, &change).await
    }

    /// Returns the Run.
    pub async fn answer_run(
        &self,
        caller: &Caller,
        key: &ObjectKey,
        answer: Answer,
    ) -> Result<Arc<Entry>, Error> {
        let change = |run: &mut Run| {
            let index = self.check_answer(caller, run, &answer)?;
            let course = &mut run.record.steps[index].course;
            let (by, at) = (caller.name(), whole_seconds(Timestamp::now()));
            (course.answers).push(json!({"answer": answer.answer, "by": by, "at": at}));
            match answer.answer {
                Choice::Retry => {
                    course.in_doubt = false;
                    course.turn(Phase::Pending, &format!("{by} has it tried again"));
                }
                Choice::Fail => course.turn(Phase::Failed, &format!("{by} gave it up")),
                Choice::Done => {
                    let output = answer.output.clone().unwrap_or_else(|| json!({}));
                    let (shown, _) = run.complete(index, output);
                    run.show(index, shown);
                }
            }
            Ok(())
        };
        self.steer(caller, key, Action::Answered, &change).await
    }

    /// Returns the place of the step that asks.
    fn check_answer(&self, caller: &Caller, run: &Run, answer: &Answer) -> Result<usize, Error> {
        let asks = |index: &usize| {
            let step = &run.record.steps[*index];
            step.course.phase == Phase::NeedsAnswer
                && answer.step.as_ref().is_none_or(|name| *name == step.name)
        };
        let Some(index) = run.record.present().filter(asks) else {
            let name = run.key.name();
            let message = format!("Run {name:?} does not ask this: read its status again");
            return Err(Error::Conflict(message));
        };
        let Some(output) = &answer.output else {
            return Ok(index);
        };
        if answer.answer != Choice::Done || output.to_string().len() > MAX_OUTPUT_BYTES {
            let message = format!("goes only with done, and has at most {MAX_OUTPUT_BYTES} bytes");
            return Err(Error::invalid("output", message));
        }
        if caller.name() != run.record.caller && !self.is_admin(caller) {
            return Err(Error::Forbidden(format!(
                "later steps would use the output with the rights of {}, so only that user or an administrator may give one",
                run.record.caller
            )));
        }
        Ok(index)
    }

    async fn steer(
        &self,
        caller: &Caller,
        key: &ObjectKey,
        action: Action,
        change: &(dyn Fn(&mut Run) -> Result<(), Error> + Sync),
    ) -> Result<Arc<Entry>, Error> {
        let kind = self.catalog().kind(RUNS)?.clone();
        self.authorize(caller, Verb::Update, &kind, key.namespace())?;
        let entry = self.store.get(key).filter(|_| key.resource() == RUNS);
        let entry = entry.ok_or_else(|| not_found(&kind, key))?;
        let by = (Author::User(caller.clone()), action);
        self.amend_run((key, &entry.metadata().uid), by, change)
            .await?;
        Ok(self.store.get(key).unwrap_or(entry))
    }
}
