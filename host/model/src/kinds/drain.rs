//! Log drains: a namespace's logs, sent elsewhere.

use schemars::JsonSchema;
use serde::Deserialize;

use super::SecretReference;

/// Has the logs of its namespace sent to syslog or to a URL, in order.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct LogDrainSpec {
    /// `syslog+tls://HOST:PORT`, `syslog://HOST:PORT` for plain TCP, `https://…` or `http://…`.
    #[schemars(length(max = 2048))]
    pub url: String,
    /// Sent as a bearer token, or in each syslog message's structured data.
    pub token_ref: Option<SecretReference>,
    /// Without any, all Services, also those that come later.
    #[serde(default)]
    #[schemars(length(max = 100))]
    pub services: Vec<String>,
    /// A Service that has one of these labels is left out, whatever its value.
    #[serde(default)]
    #[schemars(length(max = 16))]
    pub skip_labels: Vec<String>,
    /// Without any, all but requests.
    #[serde(default)]
    #[schemars(length(max = 5))]
    pub sources: Vec<DrainedSource>,
}

/// What wrote a line.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum DrainedSource {
    Build,
    App,
    Job,
    Request,
    Platform,
}
