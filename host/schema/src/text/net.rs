//! Network addresses as formats read them: leading zeros are allowed, which CEL's `ip()` refuses.

use std::net::{IpAddr, Ipv4Addr};

pub(crate) fn decimal(digits: &str) -> Option<u8> {
    digits.parse().ok().filter(|_| !digits.starts_with('+'))
}

fn lenient_v4(text: &str) -> Option<Ipv4Addr> {
    let mut parts = text.split('.');
    let mut octet = || decimal(parts.next()?);
    let address = Ipv4Addr::new(octet()?, octet()?, octet()?, octet()?);
    parts.next().is_none().then_some(address)
}

pub(crate) fn lenient_ip(text: &str) -> Option<IpAddr> {
    match text.rsplit_once(':') {
        None => lenient_v4(text).map(IpAddr::V4),
        Some((head, tail)) if tail.contains('.') => {
            format!("{head}:{}", lenient_v4(tail)?).parse().ok()
        }
        Some(_) => text.parse().ok(),
    }
}

pub(crate) fn bits(address: IpAddr) -> u8 {
    if address.is_ipv4() { 32 } else { 128 }
}

pub(crate) fn is_cidr(text: &str) -> bool {
    let parts = text
        .split_once('/')
        .and_then(|(address, length)| lenient_ip(address).zip(decimal(length)));
    parts.is_some_and(|(address, length)| length <= bits(address))
}

pub(crate) fn is_mac(text: &str) -> bool {
    [(':', 2), ('-', 2), ('.', 4)]
        .into_iter()
        .any(|(separator, width)| {
            text.split(separator)
                .all(|group| group.len() == width && group.bytes().all(|b| b.is_ascii_hexdigit()))
                && matches!(text.split(separator).count() * width / 2, 6 | 8 | 20)
        })
}
