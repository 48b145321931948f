//! A pass over a composite: run its functions, then make its children what they asked for.

mod children;
mod choice;
mod consent;
mod contest;
mod freeze;
mod leftovers;
mod lineage;
mod order;
mod pipeline;
mod readiness;
mod recording;
mod replay;
mod required;

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::json;
use setpoint_model::{Condition, Labels, READY, Report, Truth};
use setpoint_store::{Entry, Mutation};

pub(crate) use choice::Pin;
pub use replay::{Explanation, RecordedStep, Recording};
pub(super) use {
    contest::Contests, lineage::child_name, order::unneeded_first, recording::Recordings,
};

use self::lineage::Child;
use self::pipeline::Output;
use super::observations::Observation;
use super::pass::{Pass, report_of};
use super::{Failure, until};
use crate::approvals::Awaited;
use crate::catalog::{Composition, CompositionRevision};
use crate::error::abridge;

/// What a pass costs a composite whose spec did not call for it. The queue slows one that
/// spends too much, such as a function whose output never settles.
const COST_OF_A_WRITE: Duration = Duration::from_millis(100);

/// What all the children of one pass are planned against.
struct Family {
    stored: Vec<Arc<Entry>>,
    inherited: Labels,
    /// Neither the spec nor the revision has changed since the last pass, so any change comes from what was observed.
    is_same_recipe: bool,
    /// No function said whether the composite is ready, so its children's readiness is the host's to weigh.
    is_judged_by_host: bool,
    /// A step did not get something that it needs, so what it made may be incomplete.
    is_partial: bool,
}

impl Pass<'_> {
    pub(super) async fn compose(&mut self, candidates: &[Arc<Composition>]) -> Result<(), Failure> {
        let revision = choice::choose(&self.stage.catalog, &self.kind, &self.object, candidates)?;
        let mut stored = self.engine.store.children(&self.entry.key);
        stored.retain(|child| child.metadata().is_controlled());
        self.stage.rely_on(&stored);
        let (output, inherited) = self.run_and_record(&revision, &stored).await?;
        let pin = Pin::to(&revision);
        let family = Family {
            stored,
            inherited,
            is_partial: !output.missing.is_empty(),
            is_same_recipe: self.is_repeat()
                && Pin::of(&self.object).as_ref() == Some(&pin)
                && Awaited::of(&self.object).is_none_or(|awaited| !awaited.is_edit),
            is_judged_by_host: output
                .conditions
                .iter()
                .all(|condition| condition.type_ != READY),
        };
        if let Some(at) = output.run_again_at {
            let at = i64::try_from(at)
                .ok()
                .and_then(|at| Timestamp::from_millisecond(at).ok());
            self.again_in(until(at.unwrap_or(Timestamp::MAX)));
        }
        self.act_as(format!("composition:{}", pin.name));
        let (report, failure) = match self.realize(&revision, output, &family).await {
            Ok((mut report, failure)) => match self.seek_approval(&family).await? {
                None => {
                    report.fields.remove(Awaited::FIELD);
                    report.fields.insert(Pin::FIELD.into(), json!(pin));
                    (report, failure)
                }
                Some((awaited, held)) => {
                    let mut report = self.report_while_held(&family, &held);
                    report.fields.insert(Awaited::FIELD.into(), json!(awaited));
                    (report, Some(held))
                }
            },
            Err(held) if self.held.is_some() => {
                self.drop_changes();
                (self.report_while_held(&family, &held), Some(held))
            }
            Err(failure) => return Err(failure),
        };
        self.observation = Some(Observation::derived());
        self.report(report, failure)?;
        if family.is_same_recipe && !self.stage.transaction.mutations.is_empty() {
            self.done.cost += COST_OF_A_WRITE;
        }
        // Each cause that is left is in the store, whose change brings the next pass.
        self.done.failed = false;
        Ok(())
    }

    /// Stages the children, and returns the composite's status with why it is not synced.
    async fn realize(
        &mut self,
        revision: &CompositionRevision,
        output: Output,
        family: &Family,
    ) -> Result<(Report, Option<Failure>), Failure> {
        let last_function = revision
            .spec
            .pipeline
            .last()
            .map_or("", |step| &step.function_ref.name);
        let remarks = output.remarks();
        let Output {
            desired,
            conditions,
            missing,
            ..
        } = output;
        let mut report = report_of(last_function, &desired.status, conditions)?;
        report
            .fields
            .extend((!remarks.is_empty()).then(|| ("results".into(), remarks.into())));
        let mut children = desired
            .children
            .into_iter()
            .map(Child::parse)
            .collect::<Result<Vec<_>, _>>()?;
        let fallback = revision
            .spec
            .write_connection_secrets_to_namespace
            .as_deref();
        if let Some(document) = self.connection_secret(desired.connection, fallback, false)? {
            children.push(Child {
                name: super::connection::CHILD.into(),
                document,
                ready: None,
                depends_on: Vec::new(),
            });
        }
        let (states, kept) = self.plan_children(children, family, &mut report).await?;
        let missing = (!missing.is_empty()).then(|| Failure::missing(abridge(missing, "; ")));
        let stuck = match missing {
            // What is missing may be why a child was not composed.
            Some(_) => None,
            None => {
                self.plan_leftovers(family, &kept, &desired.discard, &states, &mut report)
                    .await?
            }
        };
        let unsynced = readiness::judge(&mut report, &states);
        Ok((report, missing.or(self.contest()).or(unsynced).or(stuck)))
    }

    /// Takes back what was staged. A repair that is not made is no round of a contest.
    fn drop_changes(&mut self) -> Vec<Mutation> {
        self.engine.reconciler.contests.forget(&self.entry.key);
        self.stage.needs.clear();
        std::mem::take(&mut self.stage.transaction.mutations)
    }

    /// Nothing is changed, so the composite stays ready for as long as it and its children were.
    fn report_while_held(&self, family: &Family, held: &Failure) -> Report {
        let mut report = Report::of(&self.object);
        let is_sound = |child: &Arc<Entry>| !child.flags.has_status || child.object().is(READY);
        if !self.object.is(READY) || !family.stored.iter().all(is_sound) {
            report.set(Condition::new(
                READY,
                Truth::False,
                &held.reason,
                &held.message,
            ));
        }
        report
    }
}
