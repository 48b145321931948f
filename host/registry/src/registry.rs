//! The calls of the distribution API, on one repository. Errors are causes, for the caller to place.

use std::fs::File;
use std::path::Path;

use reqwest::header::{ACCEPT, CONTENT_LENGTH, CONTENT_TYPE, LOCATION, WWW_AUTHENTICATE};
use reqwest::{Body, Method, RequestBuilder, Response, StatusCode};
use serde_json::Value;
use setpoint_model::Digest;
use setpoint_outbound::cause;
use tokio_util::io::ReaderStream;
use url::Url;

use crate::challenge::Challenge;
use crate::plain::Plain;
use crate::{Access, Credentials, Reference};

pub const MANIFEST: &str = "application/vnd.oci.image.manifest.v1+json";

/// Of a manifest, a token's answer or an error.
const MAX_DOCUMENT_BYTES: usize = 1 << 20;
const MAX_REDIRECTS: usize = 5;
const BLOB: &str = "application/octet-stream";

pub struct Registry<'a> {
    access: Access,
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
    pub fn new(
        reference: &'a Reference,
        access: Access,
        actions: &'static str,
    ) -> Result<Self, String> {
        let located = Plain::locate(&reference.registry, access.plain_http);
        let (mut base, plain) = located.map_err(|error| error.to_string())?;
        base.set_path(&format!("/v2/{}/", reference.repository));
        Ok(Self {
            access,
            reference,
            base,
            plain,
            actions,
            session: Credentials::Anonymous,
        })
    }

    /// The manifest with this digest, or else with the reference's tag, in one of the `accepted` media types.
    pub async fn manifest(
        &mut self,
        wanted: Option<Digest>,
        accepted: &str,
    ) -> Result<Vec<u8>, String> {
        let version = wanted.map_or(self.reference.tag().into(), |digest| digest.to_string());
        let url = self.url(&format!("manifests/{version}"))?;
        let asking = |request: RequestBuilder| request.header(ACCEPT, accepted);
        let response = self.call(Method::GET, url, asking).await?;
        let bytes = read(response, MAX_DOCUMENT_BYTES).await?;
        wanted.map_or(Ok(()), |digest| verify(Digest::of(&bytes), digest))?;
        Ok(bytes)
    }

    pub async fn blob(&mut self, digest: Digest, size: usize) -> Result<Vec<u8>, String> {
        let bytes = read(self.open_blob(digest).await?, size).await?;
        verify(Digest::of(&bytes), digest)?;
        Ok(bytes)
    }

    /// For a blob too large for memory. The caller checks its size and its digest.
    pub async fn open_blob(&mut self, digest: Digest) -> Result<Response, String> {
        let url = self.url(&format!("blobs/{digest}"))?;
        self.call(Method::GET, url, |request| request).await
    }

    pub async fn put_manifest(&mut self, bytes: &[u8]) -> Result<(), String> {
        let url = self.url(&format!("manifests/{}", self.reference.tag()))?;
        self.put(url, MANIFEST, bytes).await
    }

    pub async fn has_blob(&mut self, digest: Digest) -> Result<bool, String> {
        let url = self.url(&format!("blobs/{digest}"))?;
        let known = self.send(Method::HEAD, url, |request| request).await?;
        Ok(known.status().is_success())
    }

    pub async fn put_blob(&mut self, digest: Digest, bytes: &[u8]) -> Result<(), String> {
        match self.begin_upload(digest).await? {
            Some(url) => self.put(url, BLOB, bytes).await,
            None => Ok(()),
        }
    }

    /// For a blob too large for memory.
    pub async fn put_file(&mut self, digest: Digest, file: &Path, size: u64) -> Result<(), String> {
        let Some(url) = self.begin_upload(digest).await? else {
            return Ok(());
        };
        // The registry refuses a request that is left empty, since the digest does not match.
        let filled = |request: RequestBuilder| match File::open(file) {
            Ok(file) => {
                let pieces = ReaderStream::with_capacity(tokio::fs::File::from_std(file), 1 << 20);
                let request = request.header(CONTENT_TYPE, BLOB);
                (request.header(CONTENT_LENGTH, size)).body(Body::wrap_stream(pieces))
            }
            Err(_) => request,
        };
        self.call(Method::PUT, url, filled).await.map(drop)
    }

    /// Where to put the blob. None if the registry has it.
    async fn begin_upload(&mut self, digest: Digest) -> Result<Option<Url>, String> {
        if self.has_blob(digest).await? {
            return Ok(None);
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
        Ok(Some(url))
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
        let response = self.send(method, url, fill).await?;
        self.succeeded(response).await
    }

    /// Logs in when the registry asks, which it does again when a token has expired.
    async fn send(
        &mut self,
        method: Method,
        url: Url,
        fill: impl Fn(RequestBuilder) -> RequestBuilder,
    ) -> Result<Response, String> {
        let mut may_log_in = true;
        loop {
            let response = self
                .follow(&method, url.clone(), &fill, (&self.base, &self.session))
                .await?;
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
        let credentials = (self.access.credentials)()?;
        let (realm, service) = match (challenge, &credentials) {
            (Challenge::Basic, _) | (_, Credentials::Token(_)) => return Ok(credentials),
            (Challenge::Bearer { realm, service }, _) => (realm, service),
        };
        let mut url =
            Url::parse(&realm).map_err(|_| format!("its token service {realm:?} is no URL"))?;
        let scope = format!("repository:{}:{}", self.reference.repository, self.actions);
        url.query_pairs_mut()
            .append_pair("scope", &scope)
            .extend_pairs(service.map(|service| ("service", service)));
        let response = self
            .follow(
                &Method::GET,
                url.clone(),
                &|request| request,
                (&url, &credentials),
            )
            .await?;
        let answer = document(self.succeeded(response).await?).await;
        let token = answer["token"].as_str().or(answer["access_token"].as_str());
        let token = token.ok_or("its token service gave no token")?;
        Ok(Credentials::Token(token.into()))
    }

    /// Blobs are often served from elsewhere. Credentials go only to the origin that they are for.
    async fn follow(
        &self,
        method: &Method,
        mut url: Url,
        fill: &impl Fn(RequestBuilder) -> RequestBuilder,
        (home, credentials): (&Url, &Credentials),
    ) -> Result<Response, String> {
        for _ in 0..=MAX_REDIRECTS {
            self.check(&url)?;
            let mut request = fill(self.access.http.request(method.clone(), url.clone()));
            if url.origin() == home.origin() {
                request = credentials.sign(request);
            }
            let response = request.send().await.map_err(unreachable)?;
            let location = response.headers().get(LOCATION);
            let location = location.filter(|_| response.status().is_redirection());
            match location.and_then(|location| url.join(location.to_str().ok()?).ok()) {
                Some(next) => url = next,
                None => return Ok(response),
            }
        }
        Err("the registry redirects too often".into())
    }

    fn check(&self, url: &Url) -> Result<(), String> {
        if let Some(egress) = &self.access.egress {
            setpoint_outbound::check(url, egress).map_err(|error| error.to_string())?;
        }
        if self.plain.permits(url) {
            return Ok(());
        }
        Err(format!(
            "the registry points to {}, which has no TLS: {}",
            url.origin().ascii_serialization(),
            self.access.tls_advice
        ))
    }

    async fn succeeded(&self, response: Response) -> Result<Response, String> {
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        let mut cause = format!("the registry answered {status}");
        let answer = document(response).await;
        for error in answer["errors"].as_array().into_iter().flatten().take(3) {
            cause += &format!(" ({:.200})", error["message"].as_str().unwrap_or_default());
        }
        if matches!(status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) {
            cause += &format!(": {}", self.access.login_advice);
        }
        Err(cause)
    }
}

fn unreachable(error: reqwest::Error) -> String {
    format!("cannot reach the registry: {}", cause(error))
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

pub fn verify(found: Digest, digest: Digest) -> Result<(), String> {
    match found {
        found if found == digest => Ok(()),
        found => Err(format!(
            "what the registry sent for {digest} has the digest {found}: it was damaged or replaced"
        )),
    }
}
