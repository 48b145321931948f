//! Plans: what a set of writes would cause, and doing exactly that later.

mod intent;
mod kept;
mod shelf;
mod summary;

use std::sync::Arc;

use serde_json::json;
use setpoint_model::kinds::Verb;
use setpoint_model::{Digest, ObjectKey};
use setpoint_store::{Guard, Mutation, Transaction};

pub use {intent::Intent, summary::Plan};
pub(crate) use {kept::KeptIntent, shelf::Shelf};

use super::receipt::Claim;
use crate::admission::{Author, Stage};
use crate::approvals::Decision;
use crate::reconcile::{Loss, Notes};
use crate::replicas::Question;
use crate::{Caller, Engine, Error, Outcome, Written};

/// A plan with all that applying it needs.
struct Rehearsed {
    plan: Plan,
    /// The real objects that it was made from.
    basis: Vec<Guard>,
    losses: Vec<(ObjectKey, Vec<Loss>)>,
}

impl Engine {
    /// Runs admission, the compositions and the drivers' plans. Nothing is stored or changed.
    /// A write that would be refused is refused here in the same words.
    pub async fn plan(
        self: &Arc<Self>,
        caller: &Caller,
        intents: Vec<Intent>,
    ) -> Result<Plan, Error> {
        let plan = self.rehearse_plan(caller, &intents).await?.plan;
        self.plans.keep(&plan.id, intents);
        Ok(plan)
    }

    /// A plan that its id alone cannot apply.
    pub(crate) async fn preview_plan(
        self: &Arc<Self>,
        caller: &Caller,
        intents: &[Intent],
    ) -> Result<Plan, Error> {
        Ok(self.rehearse_plan(caller, intents).await?.plan)
    }

    /// Of changes that are already staged, without what would follow from them. It has no id.
    pub(crate) async fn plan_staged(
        self: &Arc<Self>,
        mutations: Vec<Mutation>,
    ) -> Result<Plan, Error> {
        let fork = self.fork(true);
        let staged = Transaction {
            mutations,
            ..Transaction::default()
        };
        fork.store.commit(staged).await?;
        let (changes, made) = fork.store.divergence();
        Ok(Plan::summarize(
            &fork,
            &changes,
            &made.mutations,
            &Notes::default(),
        ))
    }

    /// A plan that was made a short while ago, or that a pass is held for, as it stands now.
    pub async fn find_plan(self: &Arc<Self>, caller: &Caller, id: &str) -> Result<Plan, Error> {
        let plan = self
            .rehearse_plan(caller, &self.intents_of(id).await?)
            .await?
            .plan;
        if plan.id == id {
            Ok(plan)
        } else {
            Err(outdated(id))
        }
    }

    /// Commits all of the intents or none. Given a plan's id, it does so only while their plan is
    /// still that one, and approves what that plan drops or replaces. An id alone stands for its own intents.
    pub async fn apply(
        self: &Arc<Self>,
        caller: &Caller,
        intents: &[Intent],
        id: Option<&str>,
        idempotency_key: Option<&str>,
    ) -> Result<Vec<Written>, Error> {
        let mut claim = None;
        if let Some(key) = idempotency_key {
            let asked = intents
                .iter()
                .map(Intent::essence)
                .collect::<Result<Vec<_>, _>>()?;
            match self
                .claim(caller, json!({"apply": asked, "plan": id}), key)
                .await?
            {
                Ok(first) => claim = Some(first),
                Err(replay) => return Ok(replay),
            }
        }
        let kept = match id.filter(|_| intents.is_empty()) {
            Some(id) => Some(self.intents_of(id).await?),
            None => None,
        };
        let intents = kept.as_deref().unwrap_or(intents);
        let committed = self.commit_intents(caller, intents, id, claim.as_ref(), None);
        match committed.await? {
            Some(written) => Ok(written),
            None => Err(self.hold(caller, intents.to_vec(), claim.as_ref()).await),
        }
    }

    /// None if they need an approval, and there is no decision.
    pub(crate) async fn commit_intents(
        self: &Arc<Self>,
        caller: &Caller,
        intents: &[Intent],
        id: Option<&str>,
        claim: Option<&Claim<'_>>,
        decision: Option<&Decision<'_>>,
    ) -> Result<Option<Vec<Written>>, Error> {
        let attempt = || async {
            let (basis, losses) = match id {
                None => Default::default(),
                Some(id) => match self.rehearse_plan(caller, intents).await? {
                    Rehearsed {
                        plan,
                        basis,
                        losses,
                    } if plan.id == id => (basis, losses),
                    _ => return Err(outdated(id)),
                },
            };
            let fork = self.fork(false);
            let mut written = Vec::new();
            for intent in intents {
                written.extend(intent.carry_out(&fork, caller).await?);
            }
            for (holder, losses) in losses {
                match self.may_approve(caller, &holder) {
                    Ok(()) => fork.approve_losses(caller, &holder, &losses).await?,
                    Err(refusal) if written.is_empty() => return Err(refusal),
                    // What the writes cause elsewhere stays held for those who answer for it.
                    Err(_) => {}
                }
            }
            let mut stage = Stage::new(self, Author::User(caller.clone()));
            stage.transaction = fork.store.divergence().1;
            stage.transaction.guards.extend(basis);
            stage.transaction.receipt = claim.map(|claim| {
                let first = stage.transaction.mutations.first();
                let is_first = matches!(&written[..], [only] if first.is_some_and(|first| first.key == only.entry.key));
                let bodies: Vec<_> = written.iter().map(|write| &write.entry.body[..]).collect();
                let answers = written.iter().map(|write| (&write.entry.key, write.outcome, write.token.as_deref()));
                claim.receipt(self, answers, (!is_first).then(|| bodies.join(&b'\n').into()))
            });
            match (decision, fork.take_needs()) {
                (Some(decision), needs) => decision.stage(&mut stage, &written, &needs)?,
                (None, needs) if !needs.is_empty() => return Ok(None),
                (None, _) => {}
            }
            let committed = stage.send().await?;
            for write in written
                .iter_mut()
                .filter(|write| write.outcome != Outcome::Unchanged)
            {
                let real = committed.iter().rfind(|entry| entry.key == write.entry.key);
                write.entry = real.unwrap_or(&write.entry).clone();
            }
            Ok(Some(written))
        };
        self.locks.plans.retry(id, attempt).await
    }

    async fn rehearse_plan(
        self: &Arc<Self>,
        caller: &Caller,
        intents: &[Intent],
    ) -> Result<Rehearsed, Error> {
        let fork = self.fork(true);
        let mut roots = Vec::new();
        for intent in intents {
            roots.extend(
                intent
                    .carry_out(&fork, caller)
                    .await?
                    .map(|written| written.entry.key.clone()),
            );
            roots.extend(intent.revisits().cloned());
        }
        fork.rehearse(roots.clone()).await?;
        let notes = fork
            .rehearsal
            .as_ref()
            .map(|rehearsal| std::mem::take(&mut *rehearsal.notes.lock()))
            .unwrap_or_default();
        let (changes, transaction) = fork.store.divergence();
        let mut plan = Plan::summarize(&fork, &changes, &transaction.mutations, &notes);

        let guarded = transaction.guards.into_iter().filter_map(|guard| {
            if let Guard::At(key, _) = guard {
                Some(key)
            } else {
                None
            }
        });
        let mut read: Vec<_> = guarded
            .chain(changes.iter().map(|change| change.entry.key.clone()))
            .chain(roots)
            .collect();
        read.sort();
        read.dedup();
        let read: Vec<_> = read
            .into_iter()
            .map(|key| (self.store.get(&key), key))
            .collect();
        // A new status of something that was read changes the plan only if it changes what would be done.
        let versions = read.iter().map(|(entry, key)| {
            let metadata = entry.as_ref().map(|entry| entry.metadata());
            json!([
                key.as_str(),
                metadata.map(|it| (
                    &it.uid,
                    it.generation,
                    &it.labels,
                    &it.annotations,
                    it.deletion_timestamp
                ))
            ])
        });
        let asked = intents
            .iter()
            .map(Intent::essence)
            .collect::<Result<Vec<_>, _>>()?;
        let identity = json!([
            asked,
            versions.collect::<Vec<_>>(),
            plan.changes,
            plan.verdicts
        ])
        .to_string();
        plan.id = match intents {
            [Intent::Release { id, .. }] => id.clone(),
            _ => self
                .master_key
                .fingerprint(Digest::of(identity.as_bytes()).hex().as_bytes())[..20]
                .into(),
        };
        plan.keep_visible(&fork, caller);
        let basis = read
            .into_iter()
            .map(|(entry, key)| Guard::At(key, entry.map(|entry| entry.revision)))
            .collect();
        let mut losses: Vec<_> = notes.losses.into_iter().collect();
        if let [Intent::Release { id, holder }] = intents {
            let (_, hold) = self.find_hold(id).await.ok_or_else(|| outdated(id))?;
            let is_as_held = |(key, now): &(ObjectKey, Vec<Loss>)| {
                key == holder
                    && hold
                        .losses
                        .iter()
                        .all(|held| now.iter().any(|loss| loss.id == held.id))
            };
            if !losses.iter().any(is_as_held) {
                return Err(outdated(id));
            }
            losses = vec![(holder.clone(), hold.losses)];
        }
        Ok(Rehearsed {
            plan,
            basis,
            losses,
        })
    }

    async fn intents_of(&self, id: &str) -> Result<Vec<Intent>, Error> {
        if let Some(intents) = self.plans.get(id) {
            return Ok(intents);
        }
        let told: Vec<Option<Vec<KeptIntent>>> = self.ask_others(Question::Plan(id.into())).await;
        if let Some(kept) = told.into_iter().flatten().next() {
            return kept.into_iter().map(Intent::try_from).collect();
        }
        let held = self.find_hold(id).await.map(|(holder, _)| {
            vec![Intent::Release {
                id: id.into(),
                holder,
            }]
        });
        held.ok_or_else(|| {
            Error::NotFound(format!("there is no plan {id:?}: it is outdated or forgotten, so plan again, or send its id with the same documents"))
        })
    }

    /// Whoever may change an object answers for what is below it.
    fn may_approve(&self, caller: &Caller, holder: &ObjectKey) -> Result<(), Error> {
        let catalog = self.catalog();
        let may_update = |key: &ObjectKey| {
            self.authorize(
                caller,
                Verb::Update,
                catalog.kind(key.resource())?,
                key.namespace(),
            )
        };
        let mut owners = std::iter::successors(Some(holder.clone()), |key| {
            self.store.get(key)?.owner.clone()
        });
        if owners.any(|key| may_update(&key).is_ok()) {
            Ok(())
        } else {
            may_update(holder)
        }
    }

    async fn approve_losses(
        &self,
        caller: &Caller,
        holder: &ObjectKey,
        losses: &[Loss],
    ) -> Result<(), Error> {
        let Some(entry) = self.store.get(holder) else {
            return Ok(());
        };
        let mut stage = Stage::new(self, Author::User(caller.clone()));
        stage.approve(&entry, losses);
        stage.commit().await.map(drop)
    }
}

fn outdated(id: &str) -> Error {
    Error::Conflict(format!(
        "plan {id} is outdated, because what it read has changed: plan again, and review the new one"
    ))
}
