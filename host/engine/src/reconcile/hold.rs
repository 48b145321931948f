//! The guard on deletion: a pass that would drop or replace what holds state waits until someone applies its plan.

use std::borrow::Cow;
use std::collections::HashMap;

use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, json};
use setpoint_model::{Digest, Object, ObjectKey, Report};
use setpoint_store::Entry;

use super::Failure;
use super::pass::Pass;
use crate::Engine;
use crate::error::abridge;
use crate::replicas::Question;

/// Marks one object as holding state, or as holding none, whatever its Definition says.
const MARK: &str = "setpoint/holds-state";
/// In the status of the object whose pass is held.
const HELD: &str = "heldPlan";
/// The losses that someone has agreed to. It is in the status, which no tenant can write.
pub(crate) const APPROVED: &str = "approvedLosses";

/// Each names one incarnation of one object, so an approval cannot be used twice.
#[derive(Clone)]
pub(crate) struct Loss {
    pub id: String,
    pub key: ObjectKey,
    action: Cow<'static, str>,
}

impl Loss {
    pub(super) fn by_deletion(entry: &Entry) -> Self {
        Self::new(entry, "delete", &Value::Null)
    }

    pub(super) fn by_replacement(entry: &Entry, object: &Object) -> Self {
        Self::new(
            entry,
            "replace",
            &json!([object.metadata.generation, object.content]),
        )
    }

    fn new(entry: &Entry, action: &'static str, detail: &Value) -> Self {
        let id = Digest::of(
            json!([action, entry.metadata().uid, detail])
                .to_string()
                .as_bytes(),
        )
        .hex()[..20]
            .into();
        Self {
            id,
            key: entry.key.clone(),
            action: action.into(),
        }
    }
}

#[derive(Clone)]
pub(crate) struct Hold {
    pub id: String,
    pub losses: Vec<Loss>,
}

/// What each object's last pass was held for. After a restart the first passes fill it again.
#[derive(Default)]
pub(super) struct Holds(Mutex<HashMap<ObjectKey, Hold>>);

impl Holds {
    pub fn has(&self, key: &ObjectKey) -> bool {
        self.0.lock().contains_key(key)
    }

    pub fn set(&self, key: &ObjectKey, hold: Option<Hold>) {
        match hold {
            Some(hold) => self.0.lock().insert(key.clone(), hold),
            None => self.0.lock().remove(key),
        };
    }
}

/// A held object's key, with the id, the key and the action of each loss.
type Described = (String, Vec<(String, String, String)>);

impl Engine {
    /// Here, or else on another replica.
    pub(crate) async fn find_hold(&self, id: &str) -> Option<(ObjectKey, Hold)> {
        if let Some(own) = self.own_hold(id) {
            return Some(own);
        }
        let told: Vec<Option<Described>> = self.ask_others(Question::Hold(id.into())).await;
        let (holder, losses) = told.into_iter().flatten().next()?;
        let loss = |(id, key, action): (String, String, String)| {
            let (key, action) = (ObjectKey::parse(&key)?, action.into());
            Some(Loss { id, key, action })
        };
        let hold = Hold {
            id: id.into(),
            losses: losses.into_iter().map(loss).collect::<Option<_>>()?,
        };
        Some((ObjectKey::parse(&holder)?, hold))
    }

    pub(crate) fn describe_hold(&self, id: &str) -> Option<Described> {
        let (holder, hold) = self.own_hold(id)?;
        let loss = |loss: Loss| (loss.id, loss.key.as_str().into(), loss.action.into());
        let losses = hold.losses.into_iter().map(loss).collect();
        Some((holder.as_str().into(), losses))
    }

    fn own_hold(&self, id: &str) -> Option<(ObjectKey, Hold)> {
        let holds = self.reconciler.holds.0.lock();
        holds
            .iter()
            .find(|(_, hold)| hold.id == id)
            .map(|(key, hold)| (key.clone(), hold.clone()))
    }
}

/// Someone may mark a child that a Composition made. Composing it again must not take that protection away.
pub(super) fn keep_mark(stored: &Entry, document: &mut Value) {
    let mark = stored.metadata().annotations.get(MARK);
    let annotations = &mut document["metadata"]["annotations"];
    if let Some(mark) = mark.filter(|mark| *mark != "false" && annotations[MARK].is_null()) {
        annotations[MARK] = json!(mark);
    }
}

impl Pass<'_> {
    /// The deletion was called off, so whoever agreed to it has not agreed to a later one.
    pub(super) fn withdraw_approval(&mut self, spared: &Entry) {
        let status = self.object.status.as_mut();
        if let Some(Value::Array(approved)) = status.and_then(|status| status.get_mut(APPROVED)) {
            let loss = Loss::by_deletion(spared);
            approved.retain(|id| *id != loss.id);
        }
    }

    /// By its mark or its Definition, or through anything that would be deleted with it.
    pub(super) fn holds_state(&self, entry: &Entry) -> bool {
        let by_kind = || {
            self.stage
                .catalog
                .get(entry.key.resource())
                .is_some_and(|kind| kind.definition.holds_state)
        };
        entry
            .metadata()
            .annotations
            .get(MARK)
            .map_or_else(by_kind, |mark| mark != "false")
            || self
                .engine
                .store
                .children(&entry.key)
                .iter()
                .any(|child| self.holds_state(child))
    }

    /// Fails unless all of these were approved. A plan goes on, and notes what applying it approves.
    pub(super) fn hold(&mut self, losses: Vec<Loss>) -> Result<(), Failure> {
        let approved = self
            .object
            .status
            .as_ref()
            .and_then(|status| Vec::<&str>::deserialize(&status[APPROVED]).ok())
            .unwrap_or_default();
        if losses
            .iter()
            .all(|loss| approved.contains(&loss.id.as_str()))
        {
            return Ok(());
        }
        if let Some(rehearsal) = &self.engine.rehearsal {
            rehearsal.note_losses(&self.entry.key, losses);
            return Ok(());
        }
        let generation = self.object.metadata.generation;
        let id = Digest::of(
            json!([
                generation,
                losses.iter().map(|loss| &loss.id).collect::<Vec<_>>()
            ])
            .to_string()
            .as_bytes(),
        )
        .hex()[..20]
            .to_owned();
        let what = abridge(
            losses
                .iter()
                .map(|loss| format!("{} {}", loss.action, loss.key)),
            ", ",
        );
        let message = format!(
            "this would {what}, which holds state: see it with `setpoint plan --id {id}`, and go ahead with `setpoint apply --plan {id}`"
        );
        self.held = Some(Hold { id, losses });
        Err(Failure::stalled("Held", message))
    }

    /// Adds this module's part of the status.
    pub(super) fn report_hold(&self, report: &mut Report) {
        let approved = self
            .object
            .status
            .as_ref()
            .and_then(|status| status.get(APPROVED))
            .cloned();
        for (field, value) in [
            (APPROVED, approved),
            (HELD, self.held.as_ref().map(|hold| json!(hold.id))),
        ] {
            match value {
                Some(value) => report.fields.insert(field.into(), value),
                None => report.fields.remove(field),
            };
        }
    }
}
