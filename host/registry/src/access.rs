//! How a registry is reached, and who we are to it.

use reqwest::RequestBuilder;
use setpoint_model::Egress;

pub struct Access {
    /// It must follow no redirect, so that each address can be checked.
    pub http: reqwest::Client,
    /// Holds the registry, its token service and its redirects to this rule.
    pub egress: Option<Egress>,
    /// Whether a registry away from loopback is spoken to without TLS.
    pub plain_http: bool,
    /// Called only when the registry asks.
    pub credentials: Box<dyn Fn() -> Result<Credentials, String> + Send + Sync>,
    /// What to do when the registry refuses.
    pub login_advice: &'static str,
    /// What to do when it points to an address without TLS.
    pub tls_advice: &'static str,
}

#[derive(Clone)]
pub enum Credentials {
    Anonymous,
    Password { username: String, password: String },
    Token(String),
}

impl Credentials {
    pub(crate) fn sign(&self, request: RequestBuilder) -> RequestBuilder {
        match self {
            Self::Anonymous => request,
            Self::Password { username, password } => request.basic_auth(username, Some(password)),
            Self::Token(token) => request.bearer_auth(token),
        }
    }
}
