//! Keeps web pages out: those of other origins, and those whose name was rebound to this machine.

use std::net::{IpAddr, SocketAddr};

use http::StatusCode;
use http::header::{HOST, ORIGIN};
use http::request::Parts;
use setpoint_api::Problem;

/// The names that the server answers to, beside loopback's. None away from loopback, where it
/// cannot know them all and its certificate already stops a rebound name.
pub struct Hosts(Option<Vec<String>>);

impl Hosts {
    pub fn new<'a>(listen: SocketAddr, names: impl Iterator<Item = &'a String>) -> Self {
        Self(listen.ip().is_loopback().then(|| names.cloned().collect()))
    }

    pub(crate) fn check(&self, request: &Parts) -> Result<(), Problem> {
        let header =
            |name| (request.headers.get(name)).map(|value| value.to_str().unwrap_or_default());
        let authority = request.uri.authority().map(|it| it.as_str());
        let host = header(HOST).or(authority).unwrap_or_default();
        let is_own = |names: &Vec<String>| {
            is_loopback(host)
                || names
                    .iter()
                    .any(|own| own.eq_ignore_ascii_case(name_of(host)))
        };
        let is_near = |origin: &str| {
            let page = origin.split_once("://").map_or("", |(_, rest)| rest);
            page.eq_ignore_ascii_case(host) || is_loopback(page)
        };
        let why = if !self.0.as_ref().is_none_or(is_own) {
            "Host is not a name of this server: use localhost, or add the name with --tls-name"
        } else if !header(ORIGIN).is_none_or(is_near) {
            "Origin is another site: only pages of this server or of localhost may call /mcp"
        } else {
            return Ok(());
        };
        Err(Problem::new(StatusCode::FORBIDDEN, why))
    }
}

fn name_of(authority: &str) -> &str {
    match authority.strip_prefix('[') {
        Some(rest) => rest.split_once(']').map_or(rest, |(name, _)| name),
        None => authority
            .split_once(':')
            .map_or(authority, |(name, _)| name),
    }
}

fn is_loopback(authority: &str) -> bool {
    let name = name_of(authority);
    name.eq_ignore_ascii_case("localhost") || name.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
}
