//! One event on the wire, as the Standard Webhooks specification has it.

use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use jiff::Timestamp;
use reqwest::header::{CONTENT_TYPE, RETRY_AFTER};
use reqwest::{Client, StatusCode};
use ring::hmac;
use serde_json::{Value, json};
use setpoint_model::Revision;
use url::Url;

const TIMEOUT: Duration = Duration::from_secs(15);

pub(crate) struct Endpoint {
    pub client: Client,
    pub url: Url,
    pub key: hmac::Key,
}

pub(crate) struct Message {
    id: String,
    body: String,
}

/// Why an attempt failed. It holds nothing of the receiver's answer but its status.
pub(crate) struct Refusal {
    pub cause: String,
    pub retry_after: Option<Duration>,
    /// The receiver wants no more.
    pub gone: bool,
}

pub(crate) fn signing_key(secret: &str) -> Option<hmac::Key> {
    let encoded = secret.trim().strip_prefix("whsec_")?;
    let bytes = BASE64_STANDARD.decode(encoded).ok()?;
    (24..=64)
        .contains(&bytes.len())
        .then(|| hmac::Key::new(hmac::HMAC_SHA256, &bytes))
}

impl Message {
    /// The same webhook and event always make the same message.
    pub fn new(webhook_uid: &str, revision: Revision, event: &Value) -> Self {
        let [kind, action] =
            ["kind", "action"].map(|name| event[name].as_str().unwrap_or_default());
        let payload = json!({
            "type": format!("{}.{action}", kind.to_lowercase()),
            "timestamp": event["time"],
            "data": event,
        });
        Self {
            id: format!("msg_{}_{revision}", webhook_uid.replace('-', "")),
            body: payload.to_string(),
        }
    }
}

impl Endpoint {
    pub async fn send(&self, Message { id, body }: &Message) -> Result<(), Refusal> {
        let now = Timestamp::now().as_second();
        let tag = hmac::sign(&self.key, format!("{id}.{now}.{body}").as_bytes());
        let request = self
            .client
            .post(self.url.clone())
            .timeout(TIMEOUT)
            .header(CONTENT_TYPE, "application/json")
            .header("webhook-id", id)
            .header("webhook-timestamp", now)
            .header(
                "webhook-signature",
                format!("v1,{}", BASE64_STANDARD.encode(tag)),
            )
            .body(body.clone());
        let response = request.send().await.map_err(|error| Refusal {
            cause: setpoint_outbound::cause(error),
            retry_after: None,
            gone: false,
        })?;
        let status = response.status();
        if status.is_success() {
            return Ok(());
        }
        let advice = if status.is_redirection() {
            ", and redirects are not followed: use the URL that it leads to"
        } else {
            ""
        };
        let seconds = response.headers().get(RETRY_AFTER);
        let seconds = seconds.and_then(|value| value.to_str().ok()?.parse().ok());
        Err(Refusal {
            cause: format!("the receiver answered {status}{advice}"),
            retry_after: seconds.map(Duration::from_secs),
            gone: status == StatusCode::GONE,
        })
    }
}
