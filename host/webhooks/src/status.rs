//! What a webhook's status says. A native delivery that goes well changes none of it, and so writes nothing.

use serde_json::json;
use setpoint_engine::Failure;
use setpoint_model::{Condition, READY, Report, STALLED, SYNCED, Truth};

use crate::setback::Setback;

pub(crate) fn usable(setback: Option<&Setback>) -> Report {
    let mut report = Report::from_status(json!(setback)).unwrap_or_default();
    report.set(Condition::new(SYNCED, Truth::True, "Synced", ""));
    let ready = match setback {
        None => Condition::new(READY, Truth::True, "Delivering", ""),
        Some(setback) if setback.next_attempt_at.is_some() => {
            Condition::new(READY, Truth::False, "DeliveryFailed", &setback.last_error)
        }
        Some(setback) => {
            let message = format!(
                "{}: deliveries stop until the spec is edited",
                setback.last_error
            );
            report.set(Condition::new(STALLED, Truth::True, "Gone", &message));
            Condition::new(READY, Truth::False, "Gone", message)
        }
    };
    report.set(ready);
    report
}

/// Nothing can be sent until the URL or the key is mended.
pub(crate) fn unusable(
    Failure {
        reason, message, ..
    }: &Failure,
) -> Report {
    let conditions =
        [SYNCED, READY].map(|name| Condition::new(name, Truth::False, reason, message));
    Report {
        conditions: conditions.into(),
        ..Report::default()
    }
}
