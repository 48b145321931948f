//! Webhooks: signed deliveries of a namespace's events.

use schemars::JsonSchema;
use serde::Deserialize;

use super::SecretReference;

/// Has the events of its namespace sent to a URL.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct WebhookSpec {
    pub url: String,
    /// The key that signs deliveries.
    pub secret_ref: SecretReference,
}
