//! Values at run time. Those from JSON borrow it, and are typed only as they are reached.

use std::net::IpAddr;
use std::ops::Deref;
use std::rc::Rc;

use base64::Engine;
use serde_json::Value;

use super::collections::{List, Map};
use super::library::{Cidr, NamedFormat, Quantity, Semver, text_of};
use super::types::Simple;
use super::{Meter, Result, failure};
use crate::format::{BASE64, Format};
use crate::json;
use crate::node::{Kind, Node};
use crate::pattern::Pattern;
use crate::text::time;
use crate::text::url::Url;

#[derive(Clone)]
pub(crate) enum Val<'a> {
    Null,
    Bool(bool),
    Int(i64),
    Uint(u64),
    Double(f64),
    String(Text<'a>),
    Bytes(Rc<[u8]>),
    /// Nanoseconds since 1970.
    Timestamp(i128),
    /// Nanoseconds.
    Duration(i64),
    List(List<'a>),
    Map(Map<'a>),
    Optional(Option<Rc<Val<'a>>>),
    Type(&'static str),
    Url(Rc<Url>),
    Ip(IpAddr),
    Cidr(Cidr),
    Quantity(Rc<Quantity>),
    Semver(Rc<Semver>),
    Format(&'static NamedFormat),
    /// A string literal given where a regular expression is wanted.
    Pattern(&'a Pattern),
}

#[derive(Clone)]
pub(crate) enum Text<'a> {
    Borrowed(&'a str),
    Shared(Rc<str>),
}

impl Deref for Text<'_> {
    type Target = str;

    fn deref(&self) -> &str {
        match self {
            Text::Borrowed(text) => text,
            Text::Shared(text) => text,
        }
    }
}

impl<'a> Val<'a> {
    pub fn from_json(value: &'a Value, node: Option<&'a Node>, meter: &Meter) -> Result<Val<'a>> {
        let kind = node.map_or(Kind::Any, |node| node.kind);
        Ok(match value {
            Value::Null => Val::Null,
            Value::Bool(flag) => Val::Bool(*flag),
            Value::Number(number) => {
                let integer = match kind {
                    Kind::Number => None,
                    Kind::Integer | Kind::IntOrString => json::as_integer(number),
                    _ => number.as_i64(),
                };
                integer.map_or_else(
                    || Val::Double(number.as_f64().unwrap_or(f64::NAN)),
                    Val::Int,
                )
            }
            Value::String(text) => match node
                .and_then(|node| node.format)
                .filter(|_| kind == Kind::String)
            {
                Some(format) => return Val::formatted(text, format, meter),
                None => Val::String(Text::Borrowed(text)),
            },
            Value::Array(items) => Val::List(List::Json(items, node)),
            Value::Object(fields) => Val::Map(Map::Json(fields, node)),
        })
    }

    fn formatted(text: &'a str, format: Format, meter: &Meter) -> Result<Val<'a>> {
        let value = match format {
            Format::Byte => BASE64
                .decode(text)
                .ok()
                .map(|bytes| Val::Bytes(bytes.into())),
            Format::Duration => time::lenient_duration(text).map(Val::Duration),
            Format::Date => time::date(text).map(Val::Timestamp),
            Format::DateTime => time::date_time(text).map(Val::Timestamp),
            _ => return Ok(Val::String(Text::Borrowed(text))),
        };
        meter.charge_bytes(text.len())?;
        value.ok_or_else(|| failure(format!("a field is not {}", format.described())))
    }

    pub fn string(text: impl Into<Rc<str>>) -> Val<'a> {
        Val::String(Text::Shared(text.into()))
    }

    pub fn list(items: impl IntoIterator<Item = Val<'a>>) -> Val<'a> {
        Val::List(List::Built(Rc::new(items.into_iter().collect()), None))
    }

    pub fn optional(value: Option<Val<'a>>) -> Val<'a> {
        Val::Optional(value.map(Rc::new))
    }

    pub fn as_bool(&self) -> Result<bool> {
        match self {
            Val::Bool(flag) => Ok(*flag),
            _ => self.is_not("a bool"),
        }
    }

    pub fn as_str(&self) -> Result<&str> {
        match self {
            Val::String(text) => Ok(text),
            _ => self.is_not("a string"),
        }
    }

    pub(super) fn as_optional(&self) -> Result<Option<&Val<'a>>> {
        match self {
            Val::Optional(value) => Ok(value.as_deref()),
            _ => self.is_not("an optional"),
        }
    }

    pub(super) fn is_not<T>(&self, wanted: &str) -> Result<T> {
        Err(failure(format!(
            "no such overload: {wanted} was expected, not {}",
            self.type_name()
        )))
    }

    pub(super) fn simple_type(&self) -> Option<Simple> {
        Some(match self {
            Val::Null => Simple::Null,
            Val::Bool(_) => Simple::Bool,
            Val::Int(_) => Simple::Int,
            Val::Uint(_) => Simple::Uint,
            Val::Double(_) => Simple::Double,
            Val::String(_) | Val::Pattern(_) => Simple::String,
            Val::Bytes(_) => Simple::Bytes,
            Val::Timestamp(_) => Simple::Timestamp,
            Val::Duration(_) => Simple::Duration,
            Val::Type(_) => Simple::Type,
            Val::Url(_) => Simple::Url,
            Val::Ip(_) => Simple::Ip,
            Val::Cidr(_) => Simple::Cidr,
            Val::Quantity(_) => Simple::Quantity,
            Val::Semver(_) => Simple::Semver,
            Val::Format(_) => Simple::Format,
            Val::List(_) | Val::Map(_) | Val::Optional(_) => return None,
        })
    }

    pub(super) fn type_name(&self) -> &'static str {
        match (self.simple_type(), self) {
            (Some(simple), _) => simple.name(),
            (_, Val::List(_)) => "list",
            (_, Val::Map(_)) => "map",
            _ => "optional_type",
        }
    }

    /// How many bytes a function may have to read of this value, not counting those of its items.
    pub(super) fn bytes(&self) -> usize {
        match self {
            Val::String(text) => text.len(),
            Val::Bytes(bytes) => bytes.len(),
            Val::Url(url) => [
                &url.scheme,
                &url.user,
                &url.host,
                &url.opaque,
                &url.path,
                &url.query,
                &url.fragment,
            ]
            .iter()
            .map(|part| part.len())
            .sum(),
            Val::Semver(version) => version.bytes(),
            _ => 0,
        }
    }

    pub(super) fn to_json(&self, meter: &Meter) -> Result<Value> {
        meter.charge(1 + self.bytes() / 10)?;
        Ok(match self {
            Val::Null | Val::Optional(None) => Value::Null,
            Val::Optional(Some(value)) => value.to_json(meter)?,
            Val::Bool(flag) => (*flag).into(),
            Val::Int(number) => (*number).into(),
            Val::Uint(number) => (*number).into(),
            Val::Double(number) if number.is_finite() => (*number).into(),
            Val::Bytes(bytes) => BASE64.encode(bytes).into(),
            Val::List(list) => list
                .iter(meter)
                .map(|item| item?.to_json(meter))
                .collect::<Result<_>>()?,
            Val::Map(map) => {
                let entry = |(key, value): (Val, Val)| {
                    meter.charge_bytes(key.bytes())?;
                    Ok((text_of(&key)?, value.to_json(meter)?))
                };
                Value::Object(
                    map.iter(meter)
                        .map(|pair| entry(pair?))
                        .collect::<Result<_>>()?,
                )
            }
            other => text_of(other)?.into(),
        })
    }
}
