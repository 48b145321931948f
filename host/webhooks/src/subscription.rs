//! What a Webhook and a GlobalWebhook both come down to.

use serde::Deserialize;
use serde_json::Value;
use setpoint_model::ObjectKey;
use setpoint_model::kinds::{
    EventAction, EventMatch, GLOBAL_WEBHOOKS, GlobalWebhookSpec, SECRETS, WEBHOOKS, WebhookFormat,
    WebhookSpec,
};
use setpoint_store::{Entry, EventFilter};

pub(crate) struct Subscription {
    pub url: String,
    pub secret: ObjectKey,
    pub secret_key: String,
    pub format: WebhookFormat,
    pub is_paused: bool,
    /// Empty for the whole installation.
    namespace: String,
    events: EventMatch,
}

impl Subscription {
    pub fn of(webhook: &Entry) -> Result<Self, serde_json::Error> {
        let namespace = webhook.key.namespace();
        let (mut format, mut is_paused) = Default::default();
        let (url, secret, secret_key, events) = if namespace.is_empty() {
            let spec: GlobalWebhookSpec = webhook.spec()?;
            let to = spec.secret_ref;
            let secret = ObjectKey::new(SECRETS, &to.namespace, &to.name);
            (spec.url, secret, to.key, spec.r#match)
        } else {
            let spec: WebhookSpec = webhook.spec()?;
            let secret = ObjectKey::new(SECRETS, namespace, &spec.secret_ref.name);
            (format, is_paused) = (spec.format, spec.paused);
            (spec.url, secret, spec.secret_ref.key, spec.r#match)
        };
        Ok(Self {
            url,
            secret,
            secret_key,
            format,
            is_paused,
            namespace: namespace.into(),
            events,
        })
    }

    pub fn filter(&self) -> EventFilter {
        EventFilter {
            namespace: Some(self.namespace.clone()).filter(|name| !name.is_empty()),
            ..EventFilter::default()
        }
    }

    pub fn wants_type(&self, body: &Value) -> bool {
        let types = &self.events.types;
        types.is_empty() || types.iter().any(|listed| body["type"] == *listed)
    }

    pub fn wants(&self, event: &Value) -> bool {
        let resource = event["resource"].as_str().unwrap_or_default();
        let Ok(action) = EventAction::deserialize(&event["action"]) else {
            return false;
        };
        // A delivery can change a webhook's status, so that must never cause one, to any webhook.
        let is_echo =
            action == EventAction::Observed && matches!(resource, WEBHOOKS | GLOBAL_WEBHOOKS);
        let actions = &self.events.actions;
        !is_echo
            && !self.is_paused
            && self.events.covers(&self.namespace, resource)
            && (actions.is_empty() || actions.contains(&action))
    }
}
