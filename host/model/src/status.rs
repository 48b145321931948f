//! Conditions, and the part of `status` that the host keeps for every reconciled object.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::{Generation, Object, whole_seconds};

/// The object passed its schema and its policies.
pub const ADMITTED: &str = "Admitted";
/// The last pass did all that the spec asks for.
pub const SYNCED: &str = "Synced";
/// What the spec asks for was observed to work.
pub const READY: &str = "Ready";
/// `Ready` cannot become true without another write. Present only while it holds.
pub const STALLED: &str = "Stalled";

const MAX_MESSAGE_BYTES: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Truth {
    True,
    False,
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Condition {
    pub r#type: String,
    pub status: Truth,
    #[serde(default)]
    pub reason: String,
    #[serde(default)]
    pub message: String,
    #[serde(default)]
    pub observed_generation: Generation,
    #[serde(default)]
    pub last_transition_time: Timestamp,
}

impl Condition {
    pub fn new(r#type: &str, status: Truth, reason: &str, message: impl Into<String>) -> Self {
        Self {
            r#type: r#type.into(),
            status,
            reason: reason.into(),
            message: message.into(),
            observed_generation: Generation::default(),
            last_transition_time: Timestamp::default(),
        }
    }
}

/// What one observation has to say about an object.
#[derive(Clone, Debug, Default)]
pub struct Report {
    pub fields: Map<String, Value>,
    pub conditions: Vec<Condition>,
}

impl Report {
    /// Reads a whole `status`, stored or as a plugin gave it. Anything but an object says nothing.
    pub fn from_status(status: Value) -> Result<Self, serde_json::Error> {
        let Value::Object(mut fields) = status else {
            return Ok(Self::default());
        };
        let conditions = fields.remove("conditions").map(serde_json::from_value);
        Ok(Self {
            fields,
            conditions: conditions.transpose()?.unwrap_or_default(),
        })
    }

    /// What was last said about the object.
    pub fn of(object: &Object) -> Self {
        Self::from_status(object.status.clone().unwrap_or_default()).unwrap_or_default()
    }

    pub fn get(&self, r#type: &str) -> Option<&Condition> {
        self.conditions.iter().find(|known| known.r#type == r#type)
    }

    pub fn set(&mut self, condition: Condition) {
        self.remove(&condition.r#type);
        self.conditions.push(condition);
    }

    pub fn remove(&mut self, r#type: &str) {
        self.conditions.retain(|known| known.r#type != r#type);
    }

    /// The object's next `status`. It equals the present one unless something really changed.
    pub fn into_status(mut self, object: &Object, now: Timestamp) -> Value {
        let generation = object.metadata.generation;
        let before = object.conditions();
        self.set(Condition::new(
            ADMITTED,
            Truth::True,
            "Admitted",
            "passed its schema and policies",
        ));
        self.conditions
            .retain(|known| known.r#type != STALLED || known.status == Truth::True);
        self.conditions.sort_by_cached_key(|condition| {
            let rank = [READY, SYNCED, ADMITTED]
                .iter()
                .position(|name| *name == condition.r#type);
            (std::cmp::Reverse(rank), condition.r#type.clone())
        });
        for condition in &mut self.conditions {
            let same =
                |old: &&Condition| old.r#type == condition.r#type && old.status == condition.status;
            let since = before.iter().find(same).map(|old| old.last_transition_time);
            condition.last_transition_time = since.unwrap_or(whole_seconds(now));
            condition.observed_generation = generation;
            let end = condition.message.floor_char_boundary(MAX_MESSAGE_BYTES);
            condition.message.truncate(end);
        }
        self.fields.remove("observedAt");
        self.fields.remove("figures");
        self.fields
            .insert("observedGeneration".into(), json!(generation));
        self.fields
            .insert("conditions".into(), json!(self.conditions));
        Value::Object(self.fields)
    }
}

impl Object {
    pub fn conditions(&self) -> Vec<Condition> {
        let list = self.status.as_ref().map(|status| &status["conditions"]);
        list.and_then(|list| Vec::deserialize(list).ok())
            .unwrap_or_default()
    }

    /// The condition, if it was observed of the present generation.
    pub fn condition(&self, r#type: &str) -> Option<Condition> {
        self.conditions().into_iter().find(|condition| {
            condition.r#type.eq_ignore_ascii_case(r#type)
                && condition.observed_generation == self.metadata.generation
        })
    }

    pub fn is(&self, r#type: &str) -> bool {
        self.condition(r#type)
            .is_some_and(|condition| condition.status == Truth::True)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_transition_time_moves_only_with_the_truth_of_its_condition() {
        let mut object: Object = serde_json::from_value(
            json!({"apiVersion": "a/v1", "kind": "A", "metadata": {"name": "a", "generation": 1}}),
        )
        .unwrap();
        let mut observe = |truth, second| {
            let mut report = Report::default();
            report.set(Condition::new(READY, truth, "Seen", ""));
            object.status =
                Some(report.into_status(&object, Timestamp::from_second(second).unwrap()));
            object
                .condition(READY)
                .unwrap()
                .last_transition_time
                .as_second()
        };
        assert_eq!(observe(Truth::True, 10), 10);
        assert_eq!(observe(Truth::True, 20), 10);
        assert_eq!(observe(Truth::False, 30), 30);
    }
}
