//! URLs as Go's `net/url` reads them. Browsers' rules, which the url crate follows, accept and rewrite other texts.

use std::fmt::Write;

#[derive(Debug, Default, PartialEq)]
pub(crate) struct Url {
    pub scheme: String,
    pub user: String,
    /// With its port, and an IPv6 address with its brackets.
    pub host: String,
    /// What follows the scheme in a URL like `mailto:a@b`.
    pub opaque: String,
    /// As written.
    pub path: String,
    pub query: String,
    pub fragment: String,
}

impl Url {
    /// An absolute URL or an absolute path, in which `#` is not special.
    pub fn parse_request(text: &str) -> Option<Url> {
        if text.bytes().any(|b| b.is_ascii_control()) {
            return None;
        }
        let mut url = Url::default();
        let (mut rest, query) = text.split_once('?').unwrap_or((text, ""));
        url.query = query.into();
        if let Some((scheme, after)) = rest.split_once(':')
            && scheme.starts_with(|c: char| c.is_ascii_alphabetic())
            && is_made_of(scheme, "+-.")
        {
            url.scheme = scheme.to_ascii_lowercase();
            rest = after;
            if let Some(after) = rest.strip_prefix("//") {
                let (authority, path) = after.split_at(after.find('/').unwrap_or(after.len()));
                url.read_authority(authority)?;
                rest = path;
            } else if !rest.starts_with('/') {
                url.opaque = rest.into();
                return Some(url);
            }
        } else if !rest.starts_with('/') && text != "*" {
            return None;
        }
        unescape(rest)?;
        url.path = rest.into();
        Some(url)
    }

    fn read_authority(&mut self, authority: &str) -> Option<()> {
        let (user, host) = authority.rsplit_once('@').unwrap_or(("", authority));
        unescape(user).filter(|_| is_made_of(user, "-._:~!$&'()*+,;=%@"))?;
        let port = match host.strip_prefix('[') {
            Some(rest) => {
                let (address, port) = rest.rsplit_once(']')?;
                address
                    .split("%25")
                    .next()?
                    .parse::<std::net::Ipv6Addr>()
                    .ok()?;
                if port.is_empty() {
                    port
                } else {
                    port.strip_prefix(':')?
                }
            }
            None => host.rsplit_once(':').map_or("", |(_, port)| port),
        };
        let is_allowed = |c: char| {
            !c.is_ascii() || c.is_ascii_alphanumeric() || "-._~!$&'()*+,;=:[]<>\"%".contains(c)
        };
        // In a host only bytes outside ASCII, and the % itself, may be escaped.
        let escapes_ascii = host
            .split('%')
            .skip(1)
            .any(|rest| rest < "8" && !rest.starts_with("25"));
        self.host = String::from_utf8_lossy(&unescape(host)?).into();
        self.user = user.into();
        (port.bytes().all(|b| b.is_ascii_digit()) && host.chars().all(is_allowed) && !escapes_ascii)
            .then_some(())
    }

    /// The same texts as [`Url::parse_request`], with the fragment taken off.
    pub fn parse(text: &str) -> Option<Url> {
        Self::parse_request(text)?;
        let (rest, fragment) = text.split_once('#').unwrap_or((text, ""));
        unescape(fragment)?;
        let mut url = Url {
            fragment: fragment.into(),
            ..Self::parse_request(rest)?
        };
        if let Some(after) = url
            .path
            .clone()
            .strip_prefix("//")
            .filter(|after| url.scheme.is_empty() && !after.starts_with('/'))
        {
            let (authority, path) = after.split_at(after.find('/').unwrap_or(after.len()));
            url.read_authority(authority)?;
            url.path = path.into();
        }
        Some(url)
    }

    pub fn hostname_and_port(&self) -> (&str, &str) {
        let split = self
            .host
            .rsplit_once(':')
            .filter(|(_, port)| port.bytes().all(|b| b.is_ascii_digit()));
        let (name, port) = split.unwrap_or((&self.host, ""));
        (
            name.strip_prefix('[')
                .and_then(|name| name.strip_suffix(']'))
                .unwrap_or(name),
            port,
        )
    }

    pub fn escaped_path(&self) -> String {
        if is_made_of(&self.path, "-_.~!$&'()*+,;=:@[]%/") {
            return self.path.clone();
        }
        let mut escaped = String::new();
        for byte in unescape(&self.path).unwrap_or_default() {
            if byte.is_ascii_alphanumeric() || b"-_.~$&+,/:;=@".contains(&byte) {
                escaped.push(byte.into());
            } else {
                let _ = write!(escaped, "%{byte:02X}");
            }
        }
        escaped
    }

    /// Malformed pairs are left out.
    pub fn query_pairs(&self) -> impl Iterator<Item = (String, String)> {
        let decode = |text: &str| {
            Some(String::from_utf8_lossy(&unescape(&text.replace('+', " "))?).into_owned())
        };
        self.query
            .split('&')
            .filter(|pair| !pair.is_empty() && !pair.contains(';'))
            .filter_map(move |pair| {
                let (key, value) = pair.split_once('=').unwrap_or((pair, ""));
                decode(key).zip(decode(value))
            })
    }
}

fn is_made_of(text: &str, punctuation: &str) -> bool {
    text.chars()
        .all(|c| c.is_ascii_alphanumeric() || punctuation.contains(c))
}

fn unescape(text: &str) -> Option<Vec<u8>> {
    let mut bytes = text.bytes();
    let mut plain = Vec::with_capacity(text.len());
    while let Some(byte) = bytes.next() {
        let mut digit = || char::from(bytes.next()?).to_digit(16);
        plain.push(if byte == b'%' {
            (digit()? * 16 + digit()?) as u8
        } else {
            byte
        });
    }
    Some(plain)
}
