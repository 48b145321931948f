//! Whether a delivery comes from someone who has the secret.

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use http::HeaderMap;
use ring::hmac;

pub fn is_signed(headers: &HeaderMap, body: &[u8], secret: &str) -> bool {
    let header = |name| headers.get(name)?.to_str().ok();
    let holds =
        |key: &[u8], message: &[u8], tag: &[u8]| hmac::verify(&key_of(key), message, tag).is_ok();
    // GitHub's, and Gitea's, which is the same without the prefix.
    let hub = || {
        let github = header("x-hub-signature-256").and_then(|it| it.strip_prefix("sha256="));
        let tag = hex::decode(github.or(header("x-gitea-signature"))?).ok()?;
        Some(holds(secret.as_bytes(), body, &tag))
    };
    // GitLab's signing token, which follows Standard Webhooks.
    let standard = || {
        let key = BASE64_STANDARD
            .decode(secret.strip_prefix("whsec_")?)
            .ok()?;
        let start = format!(
            "{}.{}.",
            header("webhook-id")?,
            header("webhook-timestamp")?
        );
        let message = [start.as_bytes(), body].concat();
        let tags = header("webhook-signature")?.split(' ').take(4);
        let mut tags = tags.filter_map(|tag| BASE64_STANDARD.decode(tag.strip_prefix("v1,")?).ok());
        Some(tags.any(|tag| holds(&key, &message, &tag)))
    };
    // GitLab's secret token, which is sent as it is.
    let token = || Some(is_same(headers.get("x-gitlab-token")?.as_bytes(), secret));
    hub().or_else(standard).or_else(token).unwrap_or(false)
}

/// In a time that says nothing of the secret.
pub fn is_same(given: &[u8], secret: &str) -> bool {
    let key = key_of(b"");
    hmac::verify(&key, given, hmac::sign(&key, secret.as_bytes()).as_ref()).is_ok()
}

fn key_of(secret: &[u8]) -> hmac::Key {
    hmac::Key::new(hmac::HMAC_SHA256, secret)
}
