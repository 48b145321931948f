//! A pass whose children need approval changes nothing until it has that.

use std::sync::Arc;

use serde_json::{Value, json};
use setpoint_model::ObjectKey;
use setpoint_model::kinds::ApprovalSpec;
use setpoint_store::Entry;

use super::Family;
use super::contest::composed_part;
use crate::Error;
use crate::approvals::{Awaited, Need, Phase, State, announce};
use crate::reconcile::Failure;
use crate::reconcile::dependents::Topic;
use crate::reconcile::pass::Pass;

impl Pass<'_> {
    /// None if what is staged may be committed. Otherwise that is dropped, and this is what it waits for.
    pub(super) async fn seek_approval(
        &mut self,
        family: &Family,
    ) -> Result<Option<(Awaited, Failure)>, Error> {
        let (needs, writes) = self.take_needs();
        // A plan shows the verdicts, and goes on as if they were approved.
        if self.engine.rehearsal.is_some() {
            return Ok(None);
        }
        let earlier = Awaited::of(&self.object);
        if needs.is_empty() {
            self.outdate_approval();
            return Ok(None);
        }
        let (key, stored) = self.find_approval(&writes);
        let state = stored.as_deref().map(State::of).unwrap_or_default();
        let mut changes = Vec::new();
        if state.phase != Phase::Approved {
            changes = self.drop_changes();
        }
        if earlier.as_ref().is_some_and(|it| it.name != key.name()) {
            self.outdate_approval();
        }
        let mut since = earlier.map(|it| it.since).unwrap_or_default();
        let failure = match (stored, state.phase) {
            (_, Phase::Approved) => return Ok(None),
            (None, _) => {
                let opening = (self.stage).open_for_children(&key, &self.entry, changes, needs);
                let message;
                (since, message) = Box::pin(opening).await?;
                Failure::stalled("NeedsApproval", message)
            }
            (Some(approval), Phase::Pending) => {
                let spec: Option<ApprovalSpec> = crate::catalog::spec_of(&approval);
                let message = spec.map(|spec| announce(&key, &spec));
                Failure::stalled("NeedsApproval", message.unwrap_or_default())
            }
            (Some(approval), _) => {
                let why = state.explain(&approval);
                let message =
                    format!("{why}; change the spec, or delete that Approval to ask again");
                Failure::stalled("NotApproved", message)
            }
        };
        let awaited = Awaited {
            name: key.name().into(),
            since,
            is_edit: !family.is_same_recipe,
        };
        Ok(Some((awaited, failure)))
    }

    /// What the staged writes need, and all that an approval of them is good for. That includes
    /// what each replaces, so it cannot be used for a later change.
    fn take_needs(&mut self) -> (Vec<Need>, Vec<Value>) {
        let needs = std::mem::take(&mut self.stage.needs);
        let changes = &self.stage.transaction.mutations;
        let describe = |need: Need| {
            // A change may have been withheld after it was judged.
            let change =
                (changes.iter()).find(|change| Some(&change.key) == need.write.as_ref())?;
            let old = self.engine.store.get(&change.key);
            let old = old.as_ref().map(|old| old.metadata());
            let reason = &need.reason;
            let write = json!({
                "key": change.key.as_str(),
                "old": old.map(|old| (&old.uid, old.generation)),
                "new": serde_json::from_str(change.draft.as_str()).map(composed_part).ok(),
                "deletes": change.flags.gone || change.flags.deleting,
                "asks": (&reason.policy, &reason.users, &reason.groups),
            });
            Some((need, write))
        };
        needs.into_iter().filter_map(describe).unzip()
    }

    /// The Approval of just these writes. One that was overtaken was never answered, so another is opened.
    fn find_approval(&mut self, writes: &[Value]) -> (ObjectKey, Option<Arc<Entry>>) {
        let mut round = 0;
        loop {
            let metadata = &self.object.metadata;
            let once = json!([metadata.uid, metadata.generation, writes, round]).to_string();
            let key = (self.engine).approval_key(self.entry.key.namespace(), Some(&once));
            self.depend_on(Topic::Object(key.clone()));
            match self.stage.read(&key) {
                Some(stored) if State::of(&stored).phase == Phase::Outdated => round += 1,
                stored => return (key, stored),
            }
        }
    }

    fn outdate_approval(&mut self) {
        let message = "is outdated, since what it was for is no longer asked";
        (self.stage).end_awaited(&self.object, Phase::Outdated, message);
    }
}
