//! What a proxy reads, drops and adds in a message's head.

use std::net::IpAddr;

use http::header::{self, HeaderMap, HeaderName, HeaderValue};
use http::{Request, Uri, Version};
use hyper::body::{Body, Incoming};

/// What we know of a client's connection, ready to go into headers.
pub(crate) struct Peer {
    address: HeaderValue,
    port: HeaderValue,
}

impl Peer {
    pub fn new(address: IpAddr, local_port: u16) -> Self {
        let address = address.to_canonical().to_string().try_into();
        Self {
            address: address.expect("an IP address is printable"),
            port: local_port.into(),
        }
    }
}

/// The host and port that the client asked for. The request's target wins over `Host`, as RFC 9112 has it.
pub(crate) fn authority(request: &Request<Incoming>) -> Option<HeaderValue> {
    if let Some(authority) = request.uri().authority() {
        return HeaderValue::from_str(authority.as_str()).ok();
    }
    let mut hosts = request.headers().get_all(header::HOST).iter();
    hosts.next().filter(|_| hosts.next().is_none()).cloned()
}

/// The host of a well-formed `host[:port]`.
pub(crate) fn host(authority: &HeaderValue) -> Option<&str> {
    let authority = authority.to_str().ok()?;
    let host = match authority.rsplit_once(':') {
        Some((host, port)) if port.bytes().all(|byte| byte.is_ascii_digit()) => host,
        _ => authority,
    };
    let valid = match host
        .strip_prefix('[')
        .and_then(|rest| rest.strip_suffix(']'))
    {
        Some(address) => address.parse::<IpAddr>().is_ok(),
        None => host
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"-._".contains(&byte)),
    };
    (valid && (1..=254).contains(&host.len())).then_some(host)
}

/// The protocol that an HTTP/1.1 client asks to switch to. Never `h2c`:
/// through that tunnel a client could send requests with `X-Forwarded-*` headers of its own.
pub(crate) fn upgrade(request: &Request<Incoming>) -> Option<HeaderValue> {
    let headers = request.headers();
    let protocol = headers.get(header::UPGRADE)?;
    let asked = request.version() == Version::HTTP_11
        && tokens(headers, header::CONNECTION).any(|token| token.eq_ignore_ascii_case("upgrade"))
        && !tokens(headers, header::UPGRADE).any(|token| token.eq_ignore_ascii_case("h2c"));
    asked.then(|| protocol.clone())
}

pub(crate) fn set_upgrade(headers: &mut HeaderMap, protocol: HeaderValue) {
    headers.insert(header::CONNECTION, HeaderValue::from_static("upgrade"));
    headers.insert(header::UPGRADE, protocol);
}

/// Turns a client's request into the HTTP/1.1 request that the app gets.
pub(crate) fn prepare_request(
    request: &mut Request<Incoming>,
    authority: HeaderValue,
    peer: &Peer,
) {
    let version = std::mem::replace(request.version_mut(), Version::HTTP_11);
    if request.uri().authority().is_some() {
        *request.uri_mut() = request
            .uri()
            .path_and_query()
            .cloned()
            .map(Uri::from)
            .unwrap_or_default();
    }
    let unknown_length =
        !request.body().is_end_stream() && request.body().size_hint().exact().is_none();
    let headers = request.headers_mut();
    // The gateway answers `Expect` itself, when the app's connection first reads the body.
    drop_hop_by_hop(headers, |name| {
        name == "expect" || is_forwarding_claim(name)
    });
    if unknown_length {
        headers.remove(header::CONTENT_LENGTH);
        headers.insert(
            header::TRANSFER_ENCODING,
            HeaderValue::from_static("chunked"),
        );
    }
    if version == Version::HTTP_2 {
        join_cookies(headers);
    }
    headers.insert(header::HOST, authority.clone());
    headers.insert(
        const { HeaderName::from_static("x-forwarded-host") },
        authority,
    );
    headers.insert(
        const { HeaderName::from_static("x-forwarded-for") },
        peer.address.clone(),
    );
    headers.insert(
        const { HeaderName::from_static("x-forwarded-port") },
        peer.port.clone(),
    );
    headers.insert(
        const { HeaderName::from_static("x-forwarded-proto") },
        const { HeaderValue::from_static("https") },
    );
}

pub(crate) fn prepare_response(headers: &mut HeaderMap) {
    let chunked = headers.contains_key(header::TRANSFER_ENCODING);
    drop_hop_by_hop(headers, |name| chunked && name == "content-length");
}

/// Drops the headers that concern one connection only, and those that `also` picks.
fn drop_hop_by_hop(headers: &mut HeaderMap, also: impl Fn(&str) -> bool) {
    let named = tokens(headers, header::CONNECTION)
        .filter(|token| !token.eq_ignore_ascii_case("keep-alive"))
        .filter_map(|token| token.parse::<HeaderName>().ok());
    let fixed = headers
        .keys()
        .filter(|name| is_hop_by_hop(name.as_str()) || also(name.as_str()));
    for name in fixed.cloned().chain(named).collect::<Vec<_>>() {
        headers.remove(name);
    }
}

fn is_hop_by_hop(name: &str) -> bool {
    matches!(
        name,
        "connection"
            | "keep-alive"
            | "proxy-authenticate"
            | "proxy-authorization"
            | "proxy-connection"
            | "te"
            | "transfer-encoding"
            | "upgrade"
    )
}

/// CGI-style servers read `_` as `-`, so those spellings count too.
fn is_forwarding_claim(name: &str) -> bool {
    if name.contains('_') {
        return is_forwarding_claim(&name.replace('_', "-"));
    }
    name.starts_with("x-forwarded-") || name == "forwarded" || name == "x-real-ip"
}

/// HTTP/2 may split the cookies over several fields, and HTTP/1.1 allows only one.
fn join_cookies(headers: &mut HeaderMap) {
    let cookies = headers.get_all(header::COOKIE);
    if cookies.iter().nth(1).is_some() {
        let parts: Vec<_> = cookies.iter().map(HeaderValue::as_bytes).collect();
        if let Ok(joined) = HeaderValue::from_bytes(&parts.join(&b"; "[..])) {
            headers.insert(header::COOKIE, joined);
        }
    }
}

/// The items of a comma-separated header.
pub(crate) fn tokens(headers: &HeaderMap, name: HeaderName) -> impl Iterator<Item = &str> {
    let values = headers
        .get_all(name)
        .into_iter()
        .filter_map(|value| value.to_str().ok());
    values.flat_map(|value| value.split(',')).map(str::trim)
}
