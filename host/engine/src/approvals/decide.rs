//! Approving and rejecting. An approved write and its Approval's end are one commit.

use std::sync::Arc;

use jiff::Timestamp;
use serde_json::json;
use setpoint_model::ObjectKey;
use setpoint_model::kinds::{ApprovalSpec, Verb, is_approval};
use setpoint_store::Entry;

use super::{Need, Phase, Request, State};
use crate::admission::{Author, Stage};
use crate::requests::not_found;
use crate::{Caller, Engine, Error, Intent, Written};

const MAX_COMMENT_BYTES: usize = 2000;

/// An approver's word, on its way into the commit of the write.
pub(crate) struct Decision<'a> {
    approval: &'a Entry,
    approver: &'a Caller,
    needs: &'a [Need],
    state: State,
}

impl Decision<'_> {
    /// `needs` are those of the write as it is about to commit.
    pub fn stage(
        &self,
        stage: &mut Stage<'_>,
        written: &[Written],
        needs: &[Need],
    ) -> Result<(), Error> {
        let approval = stage.engine.still_pending(self.approval)?;
        let was_asked = |need: &Need| {
            self.needs.iter().any(|asked| {
                let (now, then) = (&need.reason, &asked.reason);
                (&now.policy, &now.users, &now.groups) == (&then.policy, &then.users, &then.groups)
            })
        };
        if !needs.iter().all(was_asked) {
            let message = "the policies that hold it, or their approvers, have changed";
            return Err(Error::Conflict(message.into()));
        }
        let result = |write: &Written| {
            let key = &write.entry.key;
            json!({"resource": key.resource(), "namespace": key.namespace(), "name": key.name(), "result": write.outcome})
        };
        let state = State {
            results: written.iter().map(result).collect(),
            ..self.state.clone()
        };
        stage.author = Author::User(self.approver.clone());
        state.stage(stage, &approval);
        Ok(())
    }
}

impl Engine {
    /// Makes the held write, in its requester's name and with its rights, if its plan still holds.
    /// Returns the Approval.
    pub async fn approve(
        self: &Arc<Self>,
        caller: &Caller,
        key: &ObjectKey,
        comment: Option<String>,
    ) -> Result<Arc<Entry>, Error> {
        let (approval, state) = self.begin_decision(caller, key, Phase::Approved, comment)?;
        let request: Request = self.open_beside(&approval)?;
        let intents = request.intents.iter().cloned().map(Intent::try_from);
        let intents = intents.collect::<Result<Vec<_>, _>>()?;
        self.check_approver(caller, &request, &intents).await?;
        if (request.parent.as_ref()).is_some_and(|it| !it.is_unchanged(self, key.namespace())) {
            let message = "is outdated, since the object that it was for has changed";
            return Err(self.outdate(caller, &approval, message.into()).await);
        }
        if intents.is_empty() {
            return self.end_approval(caller, &approval, &state).await;
        }
        let decision = Decision {
            approval: &approval,
            approver: caller,
            needs: &request.needs,
            state,
        };
        match self.release(&request, &intents, &decision).await {
            Ok(()) => Ok(self.store.get(key).unwrap_or_else(|| approval.clone())),
            Err(error @ (Error::Store(_) | Error::Internal(_))) => Err(error),
            Err(refusal) => {
                let message = format!("is outdated, so the write must be made again: {refusal}");
                Err(self.outdate(caller, &approval, message).await)
            }
        }
    }

    /// Returns what the approver is told.
    async fn outdate(&self, caller: &Caller, approval: &Entry, message: String) -> Error {
        let state = State::ended(Phase::Outdated, message);
        let ended = self.end_approval(caller, approval, &state).await;
        (ended.err()).unwrap_or_else(|| Error::Conflict(state.explain(approval)))
    }

    /// Drops the held write. A requester may reject its own. Returns the Approval.
    pub async fn reject(
        &self,
        caller: &Caller,
        key: &ObjectKey,
        comment: Option<String>,
    ) -> Result<Arc<Entry>, Error> {
        let (approval, state) = self.begin_decision(caller, key, Phase::Rejected, comment)?;
        self.end_approval(caller, &approval, &state).await
    }

    fn begin_decision(
        &self,
        caller: &Caller,
        key: &ObjectKey,
        phase: Phase,
        comment: Option<String>,
    ) -> Result<(Arc<Entry>, State), Error> {
        let kind = self.catalog().kind(key.resource())?.clone();
        let stored = self.store.get(key).filter(|_| is_approval(key.resource()));
        let spec = stored.as_ref().and_then(|entry| spec_of(entry));
        let is_own = spec.is_some_and(|spec| spec.requester == caller.name());
        if !(is_own && phase == Phase::Rejected) {
            self.authorize(caller, Verb::Update, &kind, key.namespace())?;
        }
        let stored = stored.ok_or_else(|| not_found(&kind, key))?;
        if (comment.as_ref()).is_some_and(|text| text.len() > MAX_COMMENT_BYTES) {
            let message = format!("must be at most {MAX_COMMENT_BYTES} bytes");
            return Err(Error::invalid("comment", message));
        }
        let message = format!("was {phase:?}").to_lowercase() + " by " + caller.name();
        let state = State {
            decided_by: Some(caller.name().into()),
            comment,
            ..State::ended(phase, message)
        };
        Ok((self.still_pending(&stored)?, state))
    }

    async fn release(
        self: &Arc<Self>,
        request: &Request,
        intents: &[Intent],
        decision: &Decision<'_>,
    ) -> Result<(), Error> {
        let requester = self.recall(&request.requester)?;
        let plan = spec_of(decision.approval).and_then(|spec| spec.plan);
        let plan = plan.unwrap_or_default();
        let id = plan["id"].as_str().unwrap_or_default();
        let claim = match request.claim.clone() {
            Some((key, fingerprint)) => Some(self.reclaim(key, fingerprint).await),
            None => None,
        };
        self.commit_intents(
            &requester,
            intents,
            Some(id),
            claim.as_ref(),
            Some(decision),
        )
        .await
        .map(drop)
    }

    async fn end_approval(
        &self,
        caller: &Caller,
        approval: &Entry,
        state: &State,
    ) -> Result<Arc<Entry>, Error> {
        let attempt = || async {
            let present = self.still_pending(approval)?;
            let mut stage = Stage::new(self, Author::User(caller.clone()));
            state.stage(&mut stage, &present);
            Ok(stage.commit().await?.pop().unwrap_or(present))
        };
        self.locks.objects.retry(&approval.key, attempt).await
    }

    fn still_pending(&self, approval: &Entry) -> Result<Arc<Entry>, Error> {
        let (name, present) = (approval.key.name(), self.store.get(&approval.key));
        let present = present
            .filter(|present| present.metadata().uid == approval.metadata().uid)
            .ok_or_else(|| Error::NotFound(format!("Approval {name:?} was deleted")))?;
        if present.sealed.is_none() {
            return Err(Error::Conflict(State::of(&present).explain(&present)));
        }
        if spec_of(&present).is_none_or(|spec| spec.expires_at <= Timestamp::now()) {
            return Err(Error::Conflict(format!("Approval {name:?} has expired")));
        }
        Ok(present)
    }
}

fn spec_of(approval: &Entry) -> Option<ApprovalSpec> {
    crate::catalog::spec_of(approval)
}
