//! Webhooks: signed deliveries of events.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{SecretReference, is_about_access};

/// Has the events of its namespace sent to a URL, in order, as Standard Webhooks.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct WebhookSpec {
    /// Takes a POST for each event.
    #[schemars(length(max = 2048))]
    pub url: String,
    /// The key that signs deliveries: `whsec_`, then 24 to 64 bytes in base64.
    pub secret_ref: SecretReference,
    #[serde(default)]
    pub r#match: EventMatch,
    #[serde(default)]
    pub format: WebhookFormat,
    /// Nothing is sent, and the events of this time are skipped.
    #[serde(default)]
    pub paused: bool,
}

/// What a delivery says: the native event, or the service events of Render's API that follow from it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum WebhookFormat {
    #[default]
    Native,
    Render,
}

/// Has the events of the whole installation sent to a URL, in order, as Standard Webhooks.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct GlobalWebhookSpec {
    /// Takes a POST for each event.
    #[schemars(length(max = 2048))]
    pub url: String,
    /// The key that signs deliveries: `whsec_`, then 24 to 64 bytes in base64.
    pub secret_ref: GlobalSecretReference,
    #[serde(default)]
    pub r#match: EventMatch,
}

/// One value of a Secret in any namespace.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
pub struct GlobalSecretReference {
    pub namespace: String,
    pub name: String,
    pub key: String,
}

/// Which events are delivered.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct EventMatch {
    /// As in URLs, such as `services` or `widgets.example.com`; or `*`. Without any, a
    /// GlobalWebhook takes all, and a Webhook all but tokens, roles and bindings.
    #[schemars(length(max = 64))]
    pub resources: Vec<String>,
    /// Without any, all.
    #[schemars(length(max = 5))]
    pub actions: Vec<EventAction>,
    /// The `type` of a delivery's body, such as `deploy.created`. Without any, all.
    #[schemars(length(max = 128), inner(length(max = 128)))]
    pub types: Vec<String>,
}

/// What happened to an object. `observed` is a change of its status alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum EventAction {
    Created,
    Updated,
    Observed,
    Deleting,
    Deleted,
}

impl EventMatch {
    /// Whether a webhook in this namespace (empty for a global one) takes events of the resource.
    pub fn covers(&self, namespace: &str, resource: &str) -> bool {
        match &self.resources[..] {
            [] => namespace.is_empty() || !is_about_access(resource),
            listed => listed.iter().any(|one| one == resource || one == "*"),
        }
    }
}
