//! The client itself.

use std::collections::VecDeque;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use reqwest::redirect;
use rustls::client::WantsClientCert;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, ConfigBuilder, RootCertStore};
use setpoint_model::Egress;
use url::Url;

use crate::destination::Resolver;
use crate::roots::SystemRoots;
use crate::{Error, permit};

const MAX_KEPT_CLIENTS: usize = 64;

/// A [`client`] for one request to this URL, if the rule permits that. A connection is used again
/// only under the very rule that it was made under.
pub fn client_for(url: &Url, egress: Egress) -> Result<reqwest::Client, Error> {
    static KEPT: Mutex<VecDeque<(Egress, reqwest::Client)>> = Mutex::new(VecDeque::new());
    let egress = permit(url, egress)?;
    let mut kept = KEPT.lock();
    let place = kept.iter().position(|(rule, _)| *rule == egress);
    let known = place.and_then(|place| kept.remove(place));
    let (egress, client) = known.unwrap_or_else(|| (egress.clone(), client(egress)));
    kept.push_front((egress, client.clone()));
    kept.truncate(MAX_KEPT_CLIENTS);
    Ok(client)
}

/// Connects only to names that resolve to permitted addresses. It uses no proxy, follows no
/// redirect and limits only the time to connect. Making one reads no file.
pub fn client(egress: Egress) -> reqwest::Client {
    client_trusting(egress, None)
}

/// Trusts the certificates in this PEM file, or else the system's.
pub fn tls(bundle: Option<&Path>) -> ClientConfig {
    let roots = bundle.map(|file| {
        let mut roots = RootCertStore::empty();
        let certificates = CertificateDer::pem_file_iter(file).into_iter().flatten();
        roots.add_parsable_certificates(certificates.map_while(Result::ok));
        roots
    });
    trusting(roots).with_no_client_auth()
}

/// TLS that trusts these authorities, or else the system's.
#[expect(deprecated, reason = "ring is the one crypto provider in the tree")]
pub fn trusting(roots: Option<RootCertStore>) -> ConfigBuilder<ClientConfig, WantsClientCert> {
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let tls = ClientConfig::builder_with_provider(provider.clone())
        .with_safe_default_protocol_versions()
        .expect("ring supports the default versions");
    match roots {
        Some(roots) => tls.with_root_certificates(roots),
        None => tls
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(SystemRoots::new(provider))),
    }
}

/// A [`client`] that trusts the certificates in this PEM file, if one is given, in place of the system's.
pub fn client_trusting(egress: Egress, bundle: Option<&Path>) -> reqwest::Client {
    let mut tls = tls(bundle);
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
