//! IP addresses and CIDR ranges. Leading zeros, zones and IPv4-mapped addresses are refused.

use std::fmt;
use std::net::IpAddr;

use super::signature::*;
use super::{Call, Function, function, method};
use crate::cel::types::Simple;
use crate::cel::{Result, Val};
use crate::text::net::{bits, decimal};

const IP: Sig = Sig::Is(Simple::Ip);
const CIDR: Sig = Sig::Is(Simple::Cidr);

pub(super) static FUNCTIONS: &[Function] = &[
    function("ip", &[STRING], IP, |c| ip(c, 0).map(Val::Ip)),
    function("isIP", &[STRING], BOOL, |c| {
        Ok(Val::Bool(parse_ip(c.str(0)?).is_some()))
    }),
    function("ip.isCanonical", &[STRING], BOOL, |c| {
        Ok(Val::Bool(ip(c, 0)?.to_string() == c.str(0)?))
    }),
    method("family", &[IP], INT, |c| {
        Ok(Val::Int(if ip(c, 0)?.is_ipv4() { 4 } else { 6 }))
    }),
    method("isUnspecified", &[IP], BOOL, |c| {
        Ok(Val::Bool(ip(c, 0)?.is_unspecified()))
    }),
    method("isLoopback", &[IP], BOOL, |c| {
        Ok(Val::Bool(ip(c, 0)?.is_loopback()))
    }),
    method("isLinkLocalUnicast", &[IP], BOOL, |c| {
        Ok(Val::Bool(is_link_local_unicast(ip(c, 0)?)))
    }),
    method("isLinkLocalMulticast", &[IP], BOOL, |c| {
        Ok(Val::Bool(is_link_local_multicast(ip(c, 0)?)))
    }),
    method("isGlobalUnicast", &[IP], BOOL, |c| {
        Ok(Val::Bool(is_global_unicast(ip(c, 0)?)))
    }),
    function("cidr", &[STRING], CIDR, |c| cidr(c, 0).map(Val::Cidr)),
    function("isCIDR", &[STRING], BOOL, |c| {
        Ok(Val::Bool(Cidr::parse(c.str(0)?).is_some()))
    }),
    method(
        "containsIP",
        &[CIDR, Sig::Among(&[Simple::Ip, Simple::String])],
        BOOL,
        |c| Ok(Val::Bool(cidr(c, 0)?.contains(ip(c, 1)?))),
    ),
    method(
        "containsCIDR",
        &[CIDR, Sig::Among(&[Simple::Cidr, Simple::String])],
        BOOL,
        |c| {
            let (outer, inner) = (cidr(c, 0)?, cidr(c, 1)?);
            Ok(Val::Bool(
                outer.length <= inner.length && outer.contains(inner.address),
            ))
        },
    ),
    method("ip", &[CIDR], IP, |c| Ok(Val::Ip(cidr(c, 0)?.address))),
    method("masked", &[CIDR], CIDR, |c| {
        Ok(Val::Cidr(cidr(c, 0)?.masked()))
    }),
    method("prefixLength", &[CIDR], INT, |c| {
        Ok(Val::Int(cidr(c, 0)?.length.into()))
    }),
];

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Cidr {
    address: IpAddr,
    length: u8,
}

impl Cidr {
    fn parse(text: &str) -> Option<Cidr> {
        let (address, digits) = text.split_once('/')?;
        let (address, length) = (parse_ip(address)?, decimal(digits)?);
        (length <= bits(address) && (digits == "0" || !digits.starts_with('0')))
            .then_some(Cidr { address, length })
    }

    fn masked(self) -> Cidr {
        let mask = u128::MAX.unbounded_shl((bits(self.address).saturating_sub(self.length)).into());
        let address = match self.address {
            IpAddr::V4(address) => IpAddr::V4((address.to_bits() & mask as u32).into()),
            IpAddr::V6(address) => IpAddr::V6((address.to_bits() & mask).into()),
        };
        Cidr { address, ..self }
    }

    fn contains(self, address: IpAddr) -> bool {
        Cidr { address, ..self }.masked() == self.masked()
    }
}

impl fmt::Display for Cidr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.address, self.length)
    }
}

fn parse_ip(text: &str) -> Option<IpAddr> {
    text.parse()
        .ok()
        .filter(|address: &IpAddr| address.to_canonical() == *address)
}

fn ip(c: Call, index: usize) -> Result<IpAddr> {
    match c.args[index] {
        Val::Ip(address) => Ok(address),
        _ => c.parsed(
            index,
            parse_ip,
            "an IP address like 192.0.2.1 or 2001:db8::1",
        ),
    }
}

fn cidr(c: Call, index: usize) -> Result<Cidr> {
    match c.args[index] {
        Val::Cidr(range) => Ok(range),
        _ => c.parsed(index, Cidr::parse, "a CIDR range like 192.0.2.0/24"),
    }
}

fn is_link_local_unicast(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => address.is_link_local(),
        IpAddr::V6(address) => address.is_unicast_link_local(),
    }
}

fn is_link_local_multicast(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => matches!(address.octets(), [224, 0, 0, _]),
        IpAddr::V6(address) => address.segments()[0] & 0xff0f == 0xff02,
    }
}

/// As in Go, private addresses count as global.
fn is_global_unicast(address: IpAddr) -> bool {
    let is_broadcast = matches!(address, IpAddr::V4(address) if address.is_broadcast());
    !(is_broadcast
        || address.is_unspecified()
        || address.is_loopback()
        || address.is_multicast()
        || is_link_local_unicast(address))
}
