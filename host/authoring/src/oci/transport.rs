//! Where plain HTTP may be spoken.

use url::{Host, Url};

#[derive(Debug, clap::Args)]
pub struct Transport {
    /// Speak to the registry without TLS, as is done with one on loopback
    #[arg(long)]
    plain_http: bool,
}

/// The rule for one registry, and for the addresses that it sends us to.
#[derive(Clone, Copy, PartialEq)]
pub enum Plain {
    Nowhere,
    OnLoopback,
    Anywhere,
}

impl Transport {
    /// The address of a registry, and the rule for it.
    pub fn locate(&self, registry: &str) -> Result<(Url, Plain), url::ParseError> {
        let host = match registry {
            "docker.io" => "registry-1.docker.io",
            other => other,
        };
        let plain = Url::parse(&format!("http://{host}"))?;
        Ok(if self.plain_http {
            (plain, Plain::Anywhere)
        } else if is_loopback(&plain) {
            (plain, Plain::OnLoopback)
        } else {
            (Url::parse(&format!("https://{host}"))?, Plain::Nowhere)
        })
    }
}

impl Plain {
    pub fn check(self, url: &Url) -> Result<(), String> {
        let may_be_plain = self == Self::Anywhere || self == Self::OnLoopback && is_loopback(url);
        if url.scheme() == "https" || may_be_plain {
            return Ok(());
        }
        Err(format!(
            "the registry points to {}, which has no TLS: allow that with --plain-http",
            url.origin().ascii_serialization()
        ))
    }
}

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_http_needs_loopback_or_the_flag() {
        let url = |text| Url::parse(text).unwrap();
        let (local, remote) = (url("http://127.0.0.1:1"), url("http://registry.example"));
        for (registry, plain_http, scheme, allowed) in [
            ("registry.example", false, "https", [false, false]),
            ("localhost.example", false, "https", [false, false]),
            ("[::1]:5000", false, "http", [true, false]),
            ("registry.example", true, "http", [true, true]),
        ] {
            let (base, rule) = Transport { plain_http }.locate(registry).unwrap();
            assert_eq!(base.scheme(), scheme);
            assert_eq!([&local, &remote].map(|to| rule.check(to).is_ok()), allowed);
        }
    }
}
