//! The calls of the distribution API, on one repository. Errors are causes, for the caller to place.

use std::time::Duration;

use reqwest::header::{ACCEPT, CONTENT_LENGTH, CONTENT_TYPE, LOCATION, WWW_AUTHENTICATE};
use reqwest::{Method, RequestBuilder, Response, StatusCode, redirect};
use serde_json::Value;
use setpoint_client::{items, text};
use setpoint_model::Digest;
use setpoint_outbound::cause;
use url::Url;

use super::challenge::Challenge;
use super::credentials::{self, Credentials};
use super::transport::{Plain, is_loopback};
use super::{Reference, Transport};

pub const MANIFEST: &str = "application/vnd.oci.image.manifest.v1+json";

/// Of a manifest, a token's answer or an error.
const MAX_DOCUMENT_BYTES: usize = 1 << 20;
const MAX_REDIRECTS: usize = 5;
const REQUEST_TIMEOUT: Duration = Duration::from_secs(600);

pub struct Registry<'a> {
    http: reqwest::Client,
    reference: &'a Reference,
    /// `…/v2/REPOSITORY/`
    base: Url,
    plain: Plain,
    /// What a token is asked for: `pull` or `pull,push`.
    actions: &'static str,
    /// Anonymous until the registry asks.
    session: Credentials,
}

impl<'a> Registry<'a> {
    #[expect(deprecated, reason = "ring is the one crypto provider in the tree")]
    pub fn new(
        reference: &'a Reference,
        transport: &Transport,
        actions: &'static str,
    ) -> Result<Self, String> {
        let located = transport.locate(&reference.registry);
        let (mut base, plain) = located.map_err(|error| error.to_string())?;
        base.set_path(&format!("/v2/{}/", reference.repository));
        // Fails only when the process has its provider already.
        let _ = rustls::crypto::ring::default_provider().install_default();
        // Blobs are often served from elsewhere. Reqwest leaves the credentials behind.
        let redirects = redirect::Policy::custom(move |to| match plain.check(to.url()) {
            Ok(()) if to.previous().len() <= MAX_REDIRECTS => to.follow(),
            Ok(()) => to.error("it redirects too often"),
            Err(cause) => to.error(cause),
        });
        let mut builder = reqwest::Client::builder()
            .user_agent(concat!("setpoint/", env!("CARGO_PKG_VERSION")))
            .redirect(redirects)
            .connect_timeout(Duration::from_secs(10))
            .timeout(REQUEST_TIMEOUT);
        if is_loopback(&base) {
            builder = builder.no_proxy();
        }
        Ok(Self {
            http: builder.build().map_err(cause)?,
            reference,
            base,
            plain,
            actions,
            session: Credentials::Anonymous,
        })
    }

    pub async fn manifest(&mut self) -> Result<Vec<u8>, String> {
        let wanted = self.reference.digest;
        let version = wanted.map_or(self.reference.tag().into(), |digest| digest.to_string());
        let url = self.url(&format!("manifests/{version}"))?;
        let asking = |request: RequestBuilder| request.header(ACCEPT, MANIFEST);
        let response = self.call(Method::GET, url, asking).await?;
        let bytes = read(response, MAX_DOCUMENT_BYTES).await?;
        wanted.map_or(Ok(()), |digest| verify(&bytes, digest))?;
        Ok(bytes)
    }

    pub async fn blob(&mut self, digest: Digest, size: usize) -> Result<Vec<u8>, String> {
        let url = self.url(&format!("blobs/{digest}"))?;
        let response = self.call(Method::GET, url, |request| request).await?;
        let bytes = read(response, size).await?;
        verify(&bytes, digest)?;
        Ok(bytes)
    }

    pub async fn put_manifest(&mut self, bytes: &[u8]) -> Result<(), String> {
        let url = self.url(&format!("manifests/{}", self.reference.tag()))?;
        self.put(url, MANIFEST, bytes).await
    }

    pub async fn put_blob(&mut self, digest: Digest, bytes: &[u8]) -> Result<(), String> {
        let url = self.url(&format!("blobs/{digest}"))?;
        let known = self.send(Method::HEAD, url, |request| request).await?;
        if known.status().is_success() {
            return Ok(());
        }
        let empty = |request: RequestBuilder| request.header(CONTENT_LENGTH, 0);
        let url = self.url("blobs/uploads/")?;
        let started = self.call(Method::POST, url, empty).await?;
        let location = started.headers().get(LOCATION);
        let mut url = location
            .and_then(|location| started.url().join(location.to_str().ok()?).ok())
            .ok_or("the registry did not say where to upload")?;
        url.query_pairs_mut()
            .append_pair("digest", &digest.to_string());
        self.put(url, "application/octet-stream", bytes).await
    }

    async fn put(&mut self, url: Url, media_type: &str, bytes: &[u8]) -> Result<(), String> {
        let filled = |request: RequestBuilder| {
            let request = request.header(CONTENT_TYPE, media_type);
            request.body(bytes.to_vec())
        };
        self.call(Method::PUT, url, filled).await.map(drop)
    }

    fn url(&self, path: &str) -> Result<Url, String> {
        self.base.join(path).map_err(|error| error.to_string())
    }

    async fn call(
        &mut self,
        method: Method,
        url: Url,
        fill: impl Fn(RequestBuilder) -> RequestBuilder,
    ) -> Result<Response, String> {
        succeeded(self.send(method, url, fill).await?).await
    }

    /// Logs in when the registry asks, which it does again when a token has expired.
    async fn send(
        &mut self,
        method: Method,
        url: Url,
        fill: impl Fn(RequestBuilder) -> RequestBuilder,
    ) -> Result<Response, String> {
        self.plain.check(&url)?;
        let mut may_log_in = true;
        loop {
            let mut request = fill(self.http.request(method.clone(), url.clone()));
            if url.origin() == self.base.origin() {
                request = self.session.sign(request);
            }
            let response = request.send().await.map_err(unreachable)?;
            // Only the registry itself may say where its password goes.
            let asks = response.status() == StatusCode::UNAUTHORIZED
                && response.url().origin() == self.base.origin();
            let headers = response.headers().get_all(WWW_AUTHENTICATE).iter();
            let mut challenges = headers.filter_map(|value| Challenge::parse(value.to_str().ok()?));
            match challenges.next().filter(|_| asks && may_log_in) {
                Some(challenge) => self.session = self.log_in(challenge).await?,
                None => return Ok(response),
            }
            may_log_in = false;
        }
    }

    async fn log_in(&self, challenge: Challenge) -> Result<Credentials, String> {
        let credentials = Credentials::find(&self.reference.registry)?;
        let (realm, service) = match (challenge, &credentials) {
            (Challenge::Basic, _) | (_, Credentials::Token(_)) => return Ok(credentials),
            (Challenge::Bearer { realm, service }, _) => (realm, service),
        };
        let mut url =
            Url::parse(&realm).map_err(|_| format!("its token service {realm:?} is no URL"))?;
        self.plain.check(&url)?;
        let scope = format!("repository:{}:{}", self.reference.repository, self.actions);
        url.query_pairs_mut()
            .append_pair("scope", &scope)
            .extend_pairs(service.map(|service| ("service", service)));
        let response = credentials.sign(self.http.get(url)).send().await;
        let answer = document(succeeded(response.map_err(unreachable)?).await?).await;
        let token = answer["token"].as_str().or(answer["access_token"].as_str());
        let token = token.ok_or("its token service gave no token")?;
        Ok(Credentials::Token(token.into()))
    }
}

fn unreachable(error: reqwest::Error) -> String {
    format!("cannot reach the registry: {}", cause(error))
}

async fn succeeded(response: Response) -> Result<Response, String> {
    let status = response.status();
    if status.is_success() {
        return Ok(response);
    }
    let mut cause = format!("the registry answered {status}");
    for error in items(&document(response).await["errors"]).iter().take(3) {
        cause += &format!(" ({:.200})", text(&error["message"]));
    }
    if matches!(status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) {
        cause += &format!(": {}", credentials::ADVICE);
    }
    Err(cause)
}

/// Null unless the body is JSON.
async fn document(response: Response) -> Value {
    let bytes = read(response, MAX_DOCUMENT_BYTES).await;
    serde_json::from_slice(&bytes.unwrap_or_default()).unwrap_or_default()
}

async fn read(mut response: Response, limit: usize) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(unreachable)? {
        if bytes.len() + chunk.len() > limit {
            return Err(format!(
                "the registry sent more than the {limit} bytes expected"
            ));
        }
        bytes.extend_from_slice(&chunk);
    }
    Ok(bytes)
}

fn verify(bytes: &[u8], digest: Digest) -> Result<(), String> {
    match Digest::of(bytes) {
        found if found == digest => Ok(()),
        found => Err(format!(
            "what the registry sent for {digest} has the digest {found}: it was damaged or replaced"
        )),
    }
}
