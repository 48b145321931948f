//! The client itself.

use std::sync::Arc;
use std::time::Duration;

use reqwest::redirect;
use setpoint_model::Egress;

use crate::destination::Resolver;
use crate::roots::SystemRoots;

/// Connects only to names that resolve to permitted addresses. It uses no proxy, follows no
/// redirect and limits only the time to connect. Making one reads no file.
#[expect(deprecated, reason = "ring is the one crypto provider in the tree")]
pub fn client(egress: Egress) -> reqwest::Client {
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let mut tls = rustls::ClientConfig::builder_with_provider(provider.clone())
        .with_safe_default_protocol_versions()
        .expect("ring supports the default versions")
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(SystemRoots::new(provider)))
        .with_no_client_auth();
    tls.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
    reqwest::Client::builder()
        .tls_backend_preconfigured(tls)
        .dns_resolver(Resolver(egress))
        .no_proxy()
        .redirect(redirect::Policy::none())
        .user_agent(concat!("setpoint/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(Duration::from_secs(10))
        .build()
        .expect("the settings are fixed and valid")
}

/// Why a request failed, without its URL, whose path or query may be a secret.
pub fn cause(error: reqwest::Error) -> String {
    let error = error.without_url();
    let mut cause: &dyn std::error::Error = &error;
    while let Some(source) = cause.source() {
        cause = source;
    }
    cause.to_string()
}
