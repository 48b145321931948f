//! Where plain HTTP may be spoken.

use url::{Host, Url};

/// The rule for one registry, and for the addresses that it sends us to.
#[derive(Clone, Copy, PartialEq)]
pub enum Plain {
    Nowhere,
    OnLoopback,
    Anywhere,
}

impl Plain {
    /// The address of a registry, and the rule for it.
    pub fn locate(registry: &str, plain_http: bool) -> Result<(Url, Plain), url::ParseError> {
        let host = match registry {
            "docker.io" => "registry-1.docker.io",
            other => other,
        };
        let plain = Url::parse(&format!("http://{host}"))?;
        Ok(if plain_http {
            (plain, Plain::Anywhere)
        } else if is_loopback(&plain) {
            (plain, Plain::OnLoopback)
        } else {
            (Url::parse(&format!("https://{host}"))?, Plain::Nowhere)
        })
    }

    pub fn permits(self, url: &Url) -> bool {
        let may_be_plain = self == Self::Anywhere || self == Self::OnLoopback && is_loopback(url);
        url.scheme() == "https" || may_be_plain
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
            let (base, rule) = Plain::locate(registry, plain_http).unwrap();
            assert_eq!(base.scheme(), scheme);
            assert_eq!([&local, &remote].map(|to| rule.permits(to)), allowed);
        }
    }
}
