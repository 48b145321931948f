//! How this command reaches a registry.

use std::time::Duration;

use setpoint_registry::{Access, Reference, Registry, is_loopback};
use url::Url;

use super::credentials;

#[derive(Debug, clap::Args)]
pub struct Transport {
    /// Speak to the registry without TLS, as is done with one on loopback
    #[arg(long)]
    plain_http: bool,
}

impl Transport {
    #[expect(deprecated, reason = "ring is the one crypto provider in the tree")]
    pub fn open<'a>(
        &self,
        reference: &'a Reference,
        actions: &'static str,
    ) -> Result<Registry<'a>, String> {
        // Fails only when the process has its provider already.
        let _ = rustls::crypto::ring::default_provider().install_default();
        let mut builder = reqwest::Client::builder()
            .user_agent(concat!("setpoint/", env!("CARGO_PKG_VERSION")))
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(Duration::from_secs(10))
            .timeout(Duration::from_secs(600));
        let registry = reference.registry.clone();
        if Url::parse(&format!("http://{registry}")).is_ok_and(|url| is_loopback(&url)) {
            builder = builder.no_proxy();
        }
        let access = Access {
            http: builder.build().map_err(|error| error.to_string())?,
            egress: None,
            plain_http: self.plain_http,
            credentials: Box::new(move || credentials::find(&registry)),
            login_advice: credentials::ADVICE,
            tls_advice: "allow that with --plain-http",
        };
        Registry::new(reference, access, actions)
    }
}
