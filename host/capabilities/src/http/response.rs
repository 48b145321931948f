//! A response as a driver gets it: whole, within the limit, and with no secret in it.

use serde_json::Value;
use setpoint_engine::{Failure, Scope};

use super::{MAX_BODY_BYTES, too_large, unreachable, wit};

pub(super) async fn read(
    mut response: reqwest::Response,
    scope: &Scope,
) -> Result<wit::Response, Failure> {
    let mut body = Vec::new();
    while let Some(chunk) =
        (response.chunk().await).map_err(|error| unreachable(response.url(), error))?
    {
        if body.len() + chunk.len() > MAX_BODY_BYTES {
            return Err(too_large("response"));
        }
        body.extend(chunk);
    }
    let headers = response.headers().iter().map(|(name, value)| {
        let value = String::from_utf8_lossy(value.as_bytes());
        (name.to_string(), scope.redact(value.into()))
    });
    Ok(wit::Response {
        status: response.status().as_u16(),
        headers: headers.collect(),
        body: redact(body, scope),
    })
}

fn redact(body: Vec<u8>, scope: &Scope) -> Vec<u8> {
    // A string is masked however it was escaped, and a secret that looks like a number breaks nothing.
    if let Ok(document) = serde_json::from_slice::<Value>(&body) {
        let mut masked = document.clone();
        scope.redact_json(&mut masked);
        return if masked == document {
            body
        } else {
            masked.to_string().into()
        };
    }
    let mut masked = Vec::with_capacity(body.len());
    for chunk in body.utf8_chunks() {
        masked.extend(scope.redact(chunk.valid().into()).bytes());
        masked.extend(chunk.invalid());
    }
    masked
}
