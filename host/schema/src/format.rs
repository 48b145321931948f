//! The string formats that Kubernetes validates. Like Kubernetes, we let any other format pass.

use std::sync::LazyLock;

use base64::Engine;
use base64::engine::{GeneralPurpose, GeneralPurposeConfig};
use regex::Regex;

use crate::text::url::Url;
use crate::text::{email, names, net, time};

/// Go does not mind unused bits in the last character.
pub(crate) const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true),
);

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Format {
    ObjectId,
    Uri,
    Email,
    Hostname,
    Ipv4,
    Ipv6,
    Cidr,
    Mac,
    /// With the digit of its version, if one is asked for.
    Uuid(Option<u8>),
    Isbn,
    Isbn10,
    Isbn13,
    CreditCard,
    Ssn,
    HexColor,
    RgbColor,
    Byte,
    Date,
    DateTime,
    Duration,
    ShortName,
    LongName,
}

impl Format {
    pub fn named(name: &str) -> Option<Format> {
        Some(match name.replace('-', "").as_str() {
            "bsonobjectid" => Format::ObjectId,
            "uri" => Format::Uri,
            "email" => Format::Email,
            "hostname" => Format::Hostname,
            "ipv4" => Format::Ipv4,
            "ipv6" => Format::Ipv6,
            "cidr" => Format::Cidr,
            "mac" => Format::Mac,
            "uuid" => Format::Uuid(None),
            "uuid3" => Format::Uuid(Some(b'3')),
            "uuid4" => Format::Uuid(Some(b'4')),
            "uuid5" => Format::Uuid(Some(b'5')),
            "isbn" => Format::Isbn,
            "isbn10" => Format::Isbn10,
            "isbn13" => Format::Isbn13,
            "creditcard" => Format::CreditCard,
            "ssn" => Format::Ssn,
            "hexcolor" => Format::HexColor,
            "rgbcolor" => Format::RgbColor,
            "byte" => Format::Byte,
            "date" => Format::Date,
            "datetime" => Format::DateTime,
            "duration" => Format::Duration,
            "k8sshortname" => Format::ShortName,
            "k8slongname" => Format::LongName,
            _ => return None,
        })
    }

    pub fn admits(self, text: &str) -> bool {
        match self {
            Format::ObjectId => text.len() == 24 && is_hex(text),
            Format::Uri => Url::parse_request(text).is_some(),
            Format::Email => email::is_address(text),
            Format::Hostname => is_hostname(text),
            Format::Ipv4 => text.contains('.') && net::lenient_ip(text).is_some(),
            Format::Ipv6 => text.parse::<std::net::Ipv6Addr>().is_ok(),
            Format::Cidr => net::is_cidr(text),
            Format::Mac => net::is_mac(text),
            Format::Uuid(version) => is_uuid(text, version),
            Format::Isbn => is_isbn10(text) || is_isbn13(text),
            Format::Isbn10 => is_isbn10(text),
            Format::Isbn13 => is_isbn13(text),
            Format::CreditCard => is_credit_card(text),
            Format::Ssn => {
                text.split(['-', ' '])
                    .map(|part| time::split_digits(part).0.len())
                    .eq([3, 2, 4])
                    && text.len() == 11
            }
            Format::HexColor => {
                let digits = text.strip_prefix('#').unwrap_or(text);
                matches!(digits.len(), 3 | 6) && is_hex(digits)
            }
            Format::RgbColor => is_rgb_color(text),
            Format::Byte => !text.is_empty() && BASE64.decode(text).is_ok(),
            Format::Date => time::date(text).is_some(),
            Format::DateTime => time::date_time(text).is_some(),
            Format::Duration => time::lenient_duration(text).is_some(),
            Format::ShortName => names::is_dns_label(text),
            Format::LongName => names::is_dns_subdomain(text),
        }
    }

    pub const fn described(self) -> &'static str {
        match self {
            Format::ObjectId => "a BSON object ID: 24 hexadecimal digits",
            Format::Uri => "an absolute URI or path like https://example.com/a",
            Format::Email => "an email address like name@example.com",
            Format::Hostname => "a hostname like www.example.com",
            Format::Ipv4 => "an IPv4 address like 192.0.2.1",
            Format::Ipv6 => "an IPv6 address like 2001:db8::1",
            Format::Cidr => "a CIDR range like 192.0.2.0/24",
            Format::Mac => "a MAC address like 00:00:5e:00:53:01",
            Format::Uuid(None) => "a UUID like 123e4567-e89b-42d3-a456-426614174000",
            Format::Uuid(Some(b'3')) => "a UUID of version 3",
            Format::Uuid(Some(b'4')) => "a UUID of version 4",
            Format::Uuid(Some(_)) => "a UUID of version 5",
            Format::Isbn => "an ISBN of 10 or 13 digits",
            Format::Isbn10 => "an ISBN of 10 digits",
            Format::Isbn13 => "an ISBN of 13 digits",
            Format::CreditCard => "a credit card number",
            Format::Ssn => "a social security number like 123-45-6789",
            Format::HexColor => "a color like #ff8800",
            Format::RgbColor => "a color like rgb(255,136,0)",
            Format::Byte => "base64 with padding",
            Format::Date => "a date like 2006-01-02",
            Format::DateTime => "a date-time like 2006-01-02T15:04:05Z",
            Format::Duration => "a duration like 90s or 1h30m",
            Format::ShortName => names::DNS_LABEL,
            Format::LongName => names::DNS_SUBDOMAIN,
        }
    }
}

fn is_hex(text: &str) -> bool {
    text.bytes().all(|b| b.is_ascii_hexdigit())
}

/// Letters and symbols of any script are allowed. A name of one label may have a `-` only as its second character.
fn is_hostname(text: &str) -> bool {
    static SYMBOL: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"[\p{S}\p{L}]").expect("the pattern is valid"));
    let is_plain =
        |c: char| c.is_ascii_alphanumeric() || SYMBOL.is_match(c.encode_utf8(&mut [0; 4]));
    let is_label = |label: &str| {
        label.starts_with(is_plain)
            && label.ends_with(is_plain)
            && label.chars().all(|c| c == '-' || is_plain(c))
    };
    text.len() <= 255
        && text.split('.').all(|label| (1..=63).contains(&label.len()))
        && match text.rsplit_once('.') {
            None => text
                .chars()
                .enumerate()
                .all(|(index, c)| (index, c) == (1, '-') || is_plain(c)),
            Some((labels, top)) => {
                labels.split('.').all(is_label)
                    && top.chars().count() > 1
                    && top.chars().all(char::is_alphabetic)
            }
        }
}

fn is_uuid(text: &str, version: Option<u8>) -> bool {
    let mut rest = text;
    let mut leads = [0; 5];
    for (index, width) in [8, 4, 4, 4, 12].into_iter().enumerate() {
        let Some((group, after)) = rest
            .split_at_checked(width)
            .filter(|(group, _)| is_hex(group))
        else {
            return false;
        };
        leads[index] = group.as_bytes()[0];
        rest = after
            .strip_prefix('-')
            .filter(|_| index < 4)
            .unwrap_or(after);
    }
    rest.is_empty()
        && version.is_none_or(|version| {
            leads[2] == version && (version == b'3' || b"89abAB".contains(&leads[3]))
        })
}

fn isbn_digits(text: &str) -> Option<Vec<u32>> {
    let digits = text
        .chars()
        .filter(|c| *c != '-' && !c.is_ascii_whitespace());
    digits
        .map(|c| if c == 'X' { Some(10) } else { c.to_digit(10) })
        .collect()
}

fn is_isbn10(text: &str) -> bool {
    isbn_digits(text).is_some_and(|digits| {
        digits.len() == 10
            && !digits[..9].contains(&10)
            && digits.iter().zip(1..).map(|(d, w)| d * w).sum::<u32>() % 11 == 0
    })
}

fn is_isbn13(text: &str) -> bool {
    isbn_digits(text).is_some_and(|digits| {
        let weighted = digits.iter().zip([1, 3].iter().cycle()).map(|(d, w)| d * w);
        digits.len() == 13 && !digits.contains(&10) && weighted.sum::<u32>() % 10 == 0
    })
}

fn is_credit_card(text: &str) -> bool {
    let digits: Vec<_> = text.chars().filter_map(|c| c.to_digit(10)).collect();
    let has_issuer = matches!(
        (digits.len(), digits.as_slice()),
        (13 | 16, [4, ..])
            | (
                16,
                [5, 1..=5, ..] | [6, 0, 1, 1, ..] | [6, 5, ..] | [3, 5, ..]
            )
            | (15, [3, 4 | 7, ..] | [2, 1, 3, 1, ..] | [1, 8, 0, 0, ..])
            | (14, [3, 0, 0..=5, ..] | [3, 6 | 8, ..])
    );
    let luhn = digits
        .iter()
        .rev()
        .zip([1, 2].iter().cycle())
        .map(|(d, w)| d * w / 10 + d * w % 10);
    has_issuer && luhn.sum::<u32>() % 10 == 0
}

fn is_rgb_color(text: &str) -> bool {
    let is_level =
        |level: &str| net::decimal(level).is_some() && (level == "0" || !level.starts_with('0'));
    let levels = text
        .strip_prefix("rgb(")
        .and_then(|rest| rest.strip_suffix(')'));
    levels.is_some_and(|levels| {
        levels.split(',').count() == 3 && levels.split(',').map(str::trim_ascii).all(is_level)
    })
}
