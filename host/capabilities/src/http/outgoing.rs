//! A driver's request with its secrets put in, and what is left of it after a redirect.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use bytes::Bytes;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, COOKIE, HeaderName, HeaderValue};
use reqwest::{Method, StatusCode};
use setpoint_engine::{Failure, Scope};
use url::Url;

use super::wit::{self, Body, Part};
use super::{MAX_BODY_BYTES, asks_to_resend, authority, too_large};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~');
/// They would choose another site on the same server, or change how the request is framed.
const HOSTS_OWN_HEADERS: [&str; 6] = [
    "host",
    "connection",
    "content-length",
    "te",
    "transfer-encoding",
    "upgrade",
];
const MAX_FIELDS: usize = 100;
const MAX_FIELD_BYTES: usize = 64 << 10;
const MAX_SECRETS_IN_TEXT: usize = 100;

pub(super) struct Outgoing {
    pub method: Method,
    pub url: Url,
    /// Those that must stay with the first host are marked as sensitive.
    headers: Vec<(HeaderName, HeaderValue)>,
    body: Option<Bytes>,
    body_has_secret: bool,
}

impl Outgoing {
    pub fn new(request: wit::Request, scope: &Scope) -> Result<Self, Failure> {
        let method = Method::from_bytes(request.method.as_bytes()).ok();
        let method = method
            .filter(|method| ![Method::CONNECT, Method::TRACE].contains(method))
            .ok_or_else(|| invalid(format!("{:?} is not a method to use", request.method)))?;
        if request.query.len() + request.headers.len() > MAX_FIELDS {
            return Err(invalid(format!(
                "it has over {MAX_FIELDS} headers and query fields"
            )));
        }
        let mut url = checked(Url::parse(&request.url))?;
        for field in &request.query {
            let value = fill(&field.value, scope, MAX_FIELD_BYTES)?;
            url.query_pairs_mut().append_pair(&field.name, &value);
        }
        let mut headers = Vec::new();
        for field in &request.headers {
            let value = fill(&field.value, scope, MAX_FIELD_BYTES)?;
            headers.push(header(&field.name, &value, secrets(&field.value) > 0)?);
        }
        if let Some(user) = &request.basic_auth {
            let password = fill(&user.value, scope, MAX_FIELD_BYTES)?;
            let credentials = STANDARD.encode(format!("{}:{password}", user.name));
            scope.conceal(&credentials);
            headers.push(header(
                "authorization",
                &format!("Basic {credentials}"),
                true,
            )?);
        }
        let (body, body_has_secret) = match request.body {
            None => (None, false),
            Some(Body::Bytes(bytes)) if bytes.len() > MAX_BODY_BYTES => {
                return Err(too_large("request"));
            }
            Some(Body::Bytes(bytes)) => (Some(bytes.into()), false),
            Some(Body::Text(parts)) => (
                Some(fill(&parts, scope, MAX_BODY_BYTES)?.into()),
                secrets(&parts) > 0,
            ),
        };
        Ok(Self {
            method,
            url,
            headers,
            body,
            body_has_secret,
        })
    }

    pub fn request(&self) -> reqwest::Request {
        let mut request = reqwest::Request::new(self.method.clone(), self.url.clone());
        request.headers_mut().extend(self.headers.iter().cloned());
        *request.body_mut() = self.body.clone().map(Into::into);
        request
    }

    pub fn redirect(
        &mut self,
        status: StatusCode,
        location: &str,
        scope: &Scope,
    ) -> Result<(), Failure> {
        let next = checked(self.url.join(location))?;
        let becomes_get = match status {
            StatusCode::SEE_OTHER => self.method != Method::HEAD,
            _ => self.method == Method::POST && !asks_to_resend(status),
        };
        if becomes_get {
            (self.method, self.body, self.body_has_secret) = (Method::GET, None, false);
            self.headers.retain(|(name, _)| name != CONTENT_TYPE);
        }
        if next.origin() != self.url.origin() {
            self.headers.retain(|(_, value)| !value.is_sensitive());
            let decoded = percent_decode_str(next.as_str()).decode_utf8_lossy();
            let forms = [next.as_str(), &decoded];
            if self.body_has_secret || forms.iter().any(|url| scope.redact((*url).into()) != *url) {
                let message = format!(
                    "the redirect to {} was not followed, since a secret would go with it: use that address itself",
                    authority(&next)
                );
                return Err(Failure::new("BadRedirect", message));
            }
        }
        self.url = next;
        Ok(())
    }
}

fn checked(url: Result<Url, url::ParseError>) -> Result<Url, Failure> {
    use setpoint_outbound::Error::{Credentials, Scheme};
    match url.map_err(|error| invalid(format!("its URL is unsound: {error}")))? {
        url if !matches!(url.scheme(), "http" | "https") => Err(invalid(Scheme.to_string())),
        url if !url.username().is_empty() || url.password().is_some() => {
            Err(invalid(Credentials.to_string()))
        }
        url => Ok(url),
    }
}

fn header(name: &str, value: &str, has_secret: bool) -> Result<(HeaderName, HeaderValue), Failure> {
    let parsed = HeaderName::try_from(name).ok();
    let parsed = parsed
        .filter(|name| !HOSTS_OWN_HEADERS.contains(&name.as_str()))
        .ok_or_else(|| invalid(format!("{name:?} is not a header that a plugin may set")))?;
    let mut value = HeaderValue::try_from(value).map_err(|_| {
        invalid(format!(
            "the header {name} has a line break or another control character"
        ))
    })?;
    value.set_sensitive(has_secret || parsed == AUTHORIZATION || parsed == COOKIE);
    Ok((parsed, value))
}

fn secrets(parts: &[Part]) -> usize {
    parts
        .iter()
        .filter(|part| !matches!(part, Part::Text(_)))
        .count()
}

fn fill(parts: &[Part], scope: &Scope, limit: usize) -> Result<String, Failure> {
    if secrets(parts) > MAX_SECRETS_IN_TEXT {
        return Err(invalid(format!(
            "a text has over {MAX_SECRETS_IN_TEXT} secrets"
        )));
    }
    let mut text = String::new();
    for part in parts {
        match part {
            Part::Text(plain) => text += plain,
            Part::Secret(secret) | Part::JsonSecret(secret) | Part::FormSecret(secret) => {
                let value = scope.secret(&secret.name, &secret.key)?;
                let encoded = utf8_percent_encode(&value, RESERVED).to_string();
                if encoded != value {
                    scope.conceal(&encoded);
                    scope.conceal(&String::from_iter(url::form_urlencoded::byte_serialize(
                        value.as_bytes(),
                    )));
                }
                let quoted = serde_json::json!(value).to_string();
                text += match part {
                    Part::JsonSecret(_) => &quoted[1..quoted.len() - 1],
                    Part::FormSecret(_) => &encoded,
                    _ => &value,
                };
            }
        }
        if text.len() > limit {
            let message = format!(
                "a part of the request is over its limit of {} KiB",
                limit >> 10
            );
            return Err(Failure::new("TooLarge", message));
        }
    }
    Ok(text)
}

fn invalid(cause: String) -> Failure {
    Failure::new(
        "InvalidRequest",
        format!("the request cannot be sent: {cause}"),
    )
}
