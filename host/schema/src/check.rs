//! The constraints that a schema puts on one value.

use std::cmp::Ordering;

use serde_json::{Number, Value};

use crate::error::{cut, listed, nearest};
use crate::format::Format;
use crate::json;
use crate::node::{Kind, Node};
use crate::pattern::Pattern;

pub(crate) enum Check {
    Enum(Vec<Value>),
    /// The value may not lie `beyond` the limit.
    Bound {
        limit: Number,
        beyond: Ordering,
        exclusive: bool,
    },
    MultipleOf(Number),
    Size {
        of: Kind,
        limit: usize,
        beyond: Ordering,
    },
    Pattern(Pattern),
    Format(Format),
    AllOf(Vec<Node>),
    AnyOf(Vec<Node>),
    OneOf(Vec<Node>),
    Not(Box<Node>),
}

impl Check {
    /// A check holds for values of a type that it says nothing about. Those with subschemas are the validator's.
    pub fn holds(&self, value: &Value) -> bool {
        match (self, value) {
            (Check::Enum(allowed), _) => {
                allowed.iter().any(|one| json::compare(one, value).is_eq())
            }
            (
                Check::Bound {
                    limit,
                    beyond,
                    exclusive,
                },
                Value::Number(number),
            ) => {
                let order = json::compare_numbers(number, limit);
                order != *beyond && !(*exclusive && order.is_eq())
            }
            (Check::MultipleOf(factor), Value::Number(number)) => is_multiple(number, factor),
            (Check::Size { of, limit, beyond }, _) => {
                size(*of, value).is_none_or(|size| size.cmp(limit) != *beyond)
            }
            (Check::Pattern(pattern), Value::String(text)) => pattern.is_match(text),
            (Check::Format(format), Value::String(text)) => format.admits(text),
            _ => true,
        }
    }

    /// Rules are not run on a value that fails such a check, since their cost and types depend on it.
    pub fn guards_rules(&self) -> bool {
        matches!(
            self,
            Check::Enum(_)
                | Check::Format(_)
                | Check::Size {
                    beyond: Ordering::Greater,
                    ..
                }
        )
    }

    pub fn explain(&self, value: &Value, secret: bool) -> String {
        let wanted = match self {
            Check::Enum(_) if secret => {
                return "must be one of the values that the schema lists".into();
            }
            Check::Enum(allowed) => format!("must be one of {}", listed(allowed.iter())),
            Check::Bound {
                limit,
                beyond,
                exclusive,
            } => format!("must be {} {limit}", relation(*beyond, *exclusive)),
            Check::MultipleOf(factor) => format!("must be a multiple of {factor}"),
            Check::Size { of, limit, beyond } => {
                let unit = match of {
                    Kind::String => "character",
                    Kind::Array => "item",
                    _ => "field",
                };
                let plural = if *limit == 1 { "" } else { "s" };
                let found = size(*of, value)
                    .filter(|_| !secret)
                    .map(|size| format!(", not {size}"));
                return format!(
                    "must have {} {limit} {unit}{plural}{}",
                    relation(*beyond, false),
                    found.unwrap_or_default()
                );
            }
            Check::Pattern(pattern) => {
                format!("must match the pattern {}", cut(pattern.source(), 400))
            }
            Check::Format(format) => format!("must be {}", format.described()),
            Check::AllOf(_) => "must satisfy all of the schema's allOf".into(),
            Check::AnyOf(_) => "must satisfy at least one alternative of the schema's anyOf".into(),
            Check::OneOf(_) => "must satisfy exactly one alternative of the schema's oneOf".into(),
            Check::Not(_) => "must not satisfy the schema's `not`".into(),
        };
        match (self, value) {
            _ if secret => wanted,
            (Check::Enum(allowed), Value::String(text)) if text.len() <= 64 => {
                let near = nearest(text, allowed.iter().filter_map(Value::as_str));
                let hint = near
                    .map(|near| format!("; did you mean {near:?}?"))
                    .unwrap_or_default();
                format!("{wanted}, not {text:?}{hint}")
            }
            (_, Value::String(text)) if text.len() <= 64 => format!("{wanted}, not {text:?}"),
            (_, Value::Number(number)) => format!("{wanted}, not {number}"),
            _ => wanted,
        }
    }
}

fn relation(beyond: Ordering, exclusive: bool) -> &'static str {
    match (beyond, exclusive) {
        (Ordering::Less, false) => "at least",
        (Ordering::Less, true) => "greater than",
        (_, false) => "at most",
        (_, true) => "less than",
    }
}

fn size(of: Kind, value: &Value) -> Option<usize> {
    match (of, value) {
        (Kind::String, Value::String(text)) => Some(text.chars().count()),
        (Kind::Array, Value::Array(items)) => Some(items.len()),
        (Kind::Object, Value::Object(fields)) => Some(fields.len()),
        _ => None,
    }
}

fn is_multiple(number: &Number, factor: &Number) -> bool {
    if let (Some(number), Some(factor)) = (number.as_i128(), factor.as_i128()) {
        return number.checked_rem(factor) == Some(0);
    }
    let times = number.as_f64().unwrap_or_default() / factor.as_f64().unwrap_or(1.0);
    // 0.3 is a multiple of 0.1, though not in binary.
    (times - times.round()).abs() <= 1e-9 * times.abs()
}

impl Kind {
    pub fn admits(self, value: &Value) -> bool {
        match (self, value) {
            (Kind::Integer | Kind::IntOrString, Value::Number(number)) => {
                json::as_integer(number).is_some()
            }
            (Kind::Any, _)
            | (Kind::Object, Value::Object(_))
            | (Kind::Array, Value::Array(_))
            | (Kind::String | Kind::IntOrString, Value::String(_))
            | (Kind::Number, Value::Number(_))
            | (Kind::Boolean, Value::Bool(_)) => true,
            _ => false,
        }
    }

    pub fn described(self) -> &'static str {
        match self {
            Kind::Any => "any value",
            Kind::Object => "an object",
            Kind::Array => "a list",
            Kind::String => "a string",
            Kind::Integer => "an integer",
            Kind::Number => "a number",
            Kind::Boolean => "a boolean",
            Kind::IntOrString => "an integer or a string",
        }
    }
}
