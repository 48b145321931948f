//! What a token must say, and whom it stands for.

use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use crate::{Error, Settings};

/// How far ahead the issuer's clock may be.
const SKEW: SignedDuration = SignedDuration::from_secs(60);
const MAX_NAME_BYTES: usize = 255;

pub struct Identity {
    pub name: String,
    pub groups: Vec<String>,
    pub expires_at: Timestamp,
}

impl Identity {
    pub(crate) fn claimed(claims: &Value, settings: &Settings) -> Result<Self, Error> {
        if claims["iss"] != settings.issuer {
            return Err(must("iss", format!("be {:?}", settings.issuer)));
        }
        if !texts(&claims["aud"]).is_some_and(|all| all.contains(&settings.audience)) {
            return Err(must("aud", format!("hold {:?}", settings.audience)));
        }
        let time = |claim: &str| {
            let seconds = claims[claim].as_f64();
            seconds
                .and_then(|seconds| Timestamp::from_second(seconds as i64).ok())
                .ok_or_else(|| must(claim, "be a time in seconds"))
        };
        let (now, expires_at) = (Timestamp::now(), time("exp")?);
        if expires_at <= now {
            return Err(Error::Expired(expires_at));
        }
        if let Some(start) = claims.get("nbf").map(|_| time("nbf")).transpose()?
            && start.duration_since(now) > SKEW
        {
            return Err(Error::Early(start));
        }
        let name = claims[&settings.username_claim]
            .as_str()
            .filter(|name| (1..=MAX_NAME_BYTES).contains(&name.len()))
            .filter(|name| !name.contains(char::is_control))
            .ok_or_else(|| must(&settings.username_claim, "be the user's name"))?;
        // Many issuers let anyone enter any address.
        if settings.username_claim == "email"
            && claims.get("email_verified").is_some_and(|is| *is != true)
        {
            return Err(must("email_verified", "be true"));
        }
        Ok(Self {
            name: name.into(),
            groups: texts(&claims[&settings.groups_claim])
                .ok_or_else(|| must(&settings.groups_claim, "be a list of names"))?,
            expires_at,
        })
    }
}

/// A claim that is absent, one string, or a list of them.
fn texts(claim: &Value) -> Option<Vec<String>> {
    let text = |value: &Value| value.as_str().map(String::from);
    match claim {
        Value::Null => Some(Vec::new()),
        Value::Array(all) => all.iter().map(text).collect(),
        one => Some(vec![text(one)?]),
    }
}

fn must(claim: &str, expected: impl Into<String>) -> Error {
    Error::Claim {
        claim: claim.into(),
        expected: expected.into(),
    }
}
