//! What the children's states mean for their composite's conditions.

use setpoint_model::{Condition, Object, READY, Report, STALLED, SYNCED, Truth};

use crate::error::abridge;
use crate::reconcile::Failure;
use crate::reconcile::pass::NOT_OBSERVED;

pub(super) struct ChildState {
    pub name: String,
    /// How messages name it.
    pub label: String,
    /// What the function said, in place of the child's own condition.
    pub said_ready: Option<bool>,
    /// Those who read the composite may not read it, and its messages may quote it.
    pub is_hidden: bool,
    pub standing: Standing,
}

pub(super) enum Standing {
    /// It is not created yet, and waits for this.
    Held(String),
    /// It is plain data, which is ready by being stored.
    Data,
    /// This pass writes it, so nothing has observed it yet.
    Written,
    Observed(Box<Object>),
}

impl ChildState {
    pub fn is_ready(&self) -> bool {
        match &self.standing {
            Standing::Held(_) => false,
            Standing::Data => self.said_ready.unwrap_or(true),
            Standing::Written => false,
            Standing::Observed(object) => self.said_ready.unwrap_or_else(|| object.is(READY)),
        }
    }

    fn condition(&self, name: &str, status: Truth) -> Option<Condition> {
        let Standing::Observed(object) = &self.standing else {
            return None;
        };
        let mut condition = object.condition(name).filter(|it| it.status == status)?;
        if self.is_hidden {
            condition.message = format!("{} (an administrator can see more)", condition.reason);
        }
        Some(condition)
    }

    fn explain(&self) -> String {
        match (&self.standing, self.condition(READY, Truth::False)) {
            (Standing::Held(cause), _) => format!("{} waits for {cause}", self.label),
            (_, Some(ready)) if !ready.message.is_empty() => {
                format!("{} is not ready: {}", self.label, ready.message)
            }
            _ => format!("{} is not ready", self.label),
        }
    }
}

/// Completes `Ready`, and returns why the composite is not synced if a child is not.
pub(super) fn judge(report: &mut Report, children: &[ChildState]) -> Option<Failure> {
    let first = |name, status| {
        children
            .iter()
            .find_map(|child| Some((child, child.condition(name, status)?)))
    };
    let said = report.get(READY).map(|ready| ready.status);
    let is_held = children
        .iter()
        .any(|child| matches!(child.standing, Standing::Held(_)));
    let unready: Vec<_> = children.iter().filter(|child| !child.is_ready()).collect();
    let unobserved = first(READY, Truth::Unknown).filter(|(_, ready)| ready.reason == NOT_OBSERVED);
    if let Some((child, ready)) = unobserved.filter(|_| said != Some(Truth::False)) {
        report.set(Condition::new(
            READY,
            Truth::Unknown,
            NOT_OBSERVED,
            format!("{}: {}", child.label, ready.message),
        ));
    } else if said.is_none() && unready.is_empty() {
        report.set(of_unready(Vec::new()));
    } else if said.is_none() || (said == Some(Truth::True) && is_held) {
        report.set(of_unready(
            unready.iter().map(|child| child.explain()).collect(),
        ));
        if let Some((child, stalled)) = unready
            .iter()
            .find_map(|child| Some((child, child.condition(STALLED, Truth::True)?)))
        {
            report.set(Condition::new(
                STALLED,
                Truth::True,
                &stalled.reason,
                format!("{}: {}", child.label, stalled.message),
            ));
        }
    }
    first(SYNCED, Truth::False)
        .map(|(child, synced)| Failure::new(&synced.reason, synced.message).within(&child.label))
}

/// `Ready`, given what is said of each child that is not.
pub(super) fn of_unready(unready: Vec<String>) -> Condition {
    if unready.is_empty() {
        Condition::new(
            READY,
            Truth::True,
            "Available",
            "all its children are ready",
        )
    } else {
        Condition::new(READY, Truth::False, "Waiting", abridge(unready, "; "))
    }
}
