//! Finds and fetches an issuer's keys.

use std::time::Duration;

use serde_json::Value;
use setpoint_model::Egress;
use url::{Host, Url};

use crate::Error;
use crate::key::Key;

const TIMEOUT: Duration = Duration::from_secs(5);
const MAX_BYTES: usize = 1 << 20;

/// A URL that keys can come from without someone on the way replacing them.
pub fn trusted_url(text: &str) -> Result<Url, Error> {
    let is_safe = |url: &Url| match (url.scheme(), url.host()) {
        ("https", Some(_)) | ("http", Some(Host::Domain("localhost"))) => true,
        ("http", Some(Host::Ipv4(address))) => address.is_loopback(),
        ("http", Some(Host::Ipv6(address))) => address.is_loopback(),
        _ => false,
    };
    Url::parse(text).ok().filter(is_safe).ok_or_else(|| {
        Error::Discovery(format!(
            "{text:?} must be an https:// URL, or an http:// one on this machine"
        ))
    })
}

pub(crate) async fn keys(issuer: &str) -> Result<Vec<Key>, Error> {
    // An administrator chose the issuer, and it may well be on the installation's own network.
    let client = setpoint_outbound::client(Egress {
        allowed: Egress::private_ranges().into(),
        ..Egress::default()
    });
    let base = issuer.trim_end_matches('/');
    let metadata = get(&client, &format!("{base}/.well-known/openid-configuration")).await?;
    if metadata["issuer"] != issuer {
        return Err(Error::Discovery(format!(
            "the issuer calls itself {}: give exactly that to --oidc-issuer",
            metadata["issuer"]
        )));
    }
    let location = metadata["jwks_uri"].as_str().unwrap_or_default();
    let set = get(&client, location).await?;
    let keys = set["keys"]
        .as_array()
        .ok_or_else(|| Error::Discovery(format!("{location:?} is not a key set")))?;
    Ok(keys.iter().filter_map(Key::read).collect())
}

async fn get(client: &reqwest::Client, url: &str) -> Result<Value, Error> {
    let failed = |cause: String| Error::Discovery(format!("cannot read {url:?}: {cause}"));
    let broken = |error| failed(setpoint_outbound::cause(error));
    let request = client.get(trusted_url(url)?).timeout(TIMEOUT);
    let mut response = request.send().await.map_err(broken)?;
    if !response.status().is_success() {
        return Err(failed(format!("it answered {}", response.status())));
    }
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(broken)? {
        body.extend_from_slice(&chunk);
        if body.len() > MAX_BYTES {
            return Err(failed(format!("it is over {MAX_BYTES} bytes")));
        }
    }
    serde_json::from_slice(&body).map_err(|error| failed(error.to_string()))
}
