//! Images, Dockerfiles, path filters, and the credentials that fetch them.

use std::fmt;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::{Deserialize, Serialize};

/// GitHub asks for this name beside a token, and other hosts take any.
const TOKEN_USER: &str = "x-access-token";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ImageSpec {
    /// `REGISTRY/REPOSITORY[:TAG][@DIGEST]`
    pub reference: String,
    pub trusted: bool,
    pub credentials: Credentials,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PathFilter {
    pub since: String,
    pub paths: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Dockerfile {
    pub file: String,
    pub context: String,
    pub target: Option<String>,
    pub credentials: Credentials,
}

/// The values of a Secret, which are only ever held in memory.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Credentials {
    pub username: Option<String>,
    /// Or a token.
    pub password: Option<String>,
    pub ssh_key: Option<String>,
    pub known_hosts: Option<String>,
    /// The one registry that a Dockerfile's build may show them to.
    pub registry: Option<String>,
}

impl fmt::Debug for Credentials {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("Credentials(..)")
    }
}

impl Credentials {
    pub(crate) fn login(&self) -> Option<(&str, &str)> {
        let username = self.username.as_deref().unwrap_or(TOKEN_USER);
        Some((username, self.password.as_deref()?))
    }

    /// As HTTP's Basic scheme sends them.
    pub(crate) fn basic(&self) -> Option<String> {
        let (username, password) = self.login()?;
        Some(BASE64_STANDARD.encode(format!("{username}:{password}")))
    }

    /// Text from a server, which may repeat what it was sent.
    pub(crate) fn redact(&self, text: &str) -> String {
        let encoded = self.password.iter().map(|it| BASE64_STANDARD.encode(it));
        let forms = self
            .basic()
            .into_iter()
            .chain(encoded)
            .chain(self.password.clone());
        forms
            .filter(|secret| !secret.is_empty())
            .fold(text.into(), |text: String, secret| {
                text.replace(&secret, "***")
            })
    }
}
