//! Picks one part out of a URL that a Secret holds, so that no driver has to see it.

use percent_encoding::percent_decode_str;
use setpoint_engine::{Failure, Scope};
use url::{Host, Url};

use super::wit::{SecretRef, UrlPart};

pub(crate) fn of_secret(
    secret: &SecretRef,
    part: UrlPart,
    scope: &Scope,
) -> Result<String, Failure> {
    let SecretRef { name, key } = secret;
    let value = pick(&scope.secret(name, key)?, part).map_err(|fault| {
        Failure::new(
            "InvalidSecret",
            format!("the key {key:?} of the Secret {name:?} {fault}; write it as SCHEME://USER:PASSWORD@HOST:PORT/DATABASE"),
        )
    })?;
    if matches!(part, UrlPart::Password) {
        scope.conceal(&value);
    }
    Ok(value)
}

fn pick(text: &str, part: UrlPart) -> Result<String, &'static str> {
    let url = Url::parse(text)
        .ok()
        .filter(Url::has_authority)
        .ok_or("is not a URL")?;
    let decode = |text: &str| {
        let text = percent_decode_str(text).decode_utf8().ok()?;
        (!text.is_empty()).then(|| text.into_owned())
    };
    match part {
        UrlPart::Host => match url.host() {
            Some(Host::Ipv6(address)) => Some(address.to_string()),
            _ => url.host_str().and_then(decode),
        }
        .ok_or("has no host"),
        UrlPart::Port => (url.port_or_known_default())
            .or(usual_port(url.scheme()))
            .map(|port| port.to_string())
            .ok_or("has no port"),
        UrlPart::Hostport => {
            let host = url.host_str().ok_or("has no host")?;
            Ok(format!("{host}:{}", pick(text, UrlPart::Port)?))
        }
        UrlPart::User => decode(url.username()).ok_or("has no user"),
        UrlPart::Password => url.password().and_then(decode).ok_or("has no password"),
        UrlPart::Database => decode(url.path().trim_start_matches('/')).ok_or("names no database"),
    }
}

fn usual_port(scheme: &str) -> Option<u16> {
    match scheme {
        "postgres" | "postgresql" => Some(5432),
        "mysql" | "mariadb" => Some(3306),
        "redis" | "rediss" | "valkey" => Some(6379),
        "mongodb" => Some(27017),
        _ => None,
    }
}
