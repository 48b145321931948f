//! HTTPS to the CA: one connection for each of its few requests.

use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::header::{self, HeaderValue};
use http::{Request, Uri};
use hyper::client::conn::http1;
use hyper_util::rt::TokioIo;
use instant_acme::{BodyWrapper, BytesResponse, Error, HttpClient};
use rustls::ClientConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName};
use rustls_platform_verifier::Verifier;
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;

use super::Failure;

const TIMEOUT: Duration = Duration::from_secs(30);
const AGENT: &str = concat!("setpoint/", env!("CARGO_PKG_VERSION"));

#[derive(Clone)]
pub(super) struct Transport(TlsConnector);

impl Transport {
    #[expect(deprecated, reason = "ring is the one crypto provider in the tree")]
    pub fn new(roots: Option<&str>) -> Result<Self, Failure> {
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let roots = CertificateDer::pem_slice_iter(roots.unwrap_or_default().as_bytes());
        let roots = roots.collect::<Result<Vec<_>, _>>()?;
        let verifier = Verifier::new_with_extra_roots(roots, provider.clone())?;
        let config = ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier))
            .with_no_client_auth();
        Ok(Self(Arc::new(config).into()))
    }

    async fn send(
        self,
        mut request: Request<BodyWrapper<Bytes>>,
    ) -> Result<BytesResponse, Failure> {
        let url = request.uri().clone();
        let authority = url.authority().ok_or("its URL has no host")?;
        let host = authority.host().trim_matches(['[', ']']).to_owned();
        let stream = TcpStream::connect((host.as_str(), url.port_u16().unwrap_or(443))).await?;
        let name = ServerName::try_from(host)?;
        let stream = self.0.connect(name, stream).await?;
        let (mut sender, connection) = http1::handshake(TokioIo::new(stream)).await?;
        tokio::spawn(tokio::time::timeout(TIMEOUT, connection));
        let target = url.path_and_query().cloned();
        *request.uri_mut() = target.map(Uri::from).unwrap_or_default();
        let headers = request.headers_mut();
        headers.insert(header::HOST, HeaderValue::from_str(authority.as_str())?);
        headers.insert(header::USER_AGENT, HeaderValue::from_static(AGENT));
        let response = sender.send_request(request).await?;
        Ok(response.into())
    }
}

impl HttpClient for Transport {
    fn request(
        &self,
        request: Request<BodyWrapper<Bytes>>,
    ) -> Pin<Box<dyn Future<Output = Result<BytesResponse, Error>> + Send>> {
        let sent = tokio::time::timeout(TIMEOUT, self.clone().send(request));
        Box::pin(async move {
            let answer = sent.await.unwrap_or_else(|late| Err(late.into()));
            answer.map_err(|cause| Error::Other(format!("cannot reach the CA: {cause}").into()))
        })
    }
}
