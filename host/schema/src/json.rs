//! JSON values compared as Kubernetes compares them: `1` and `1.0` are the same number.

use std::cmp::Ordering;

use serde_json::{Number, Value};

pub(crate) fn compare_numbers(a: &Number, b: &Number) -> Ordering {
    match (a.as_i128(), b.as_i128()) {
        (Some(a), Some(b)) => a.cmp(&b),
        _ => a
            .as_f64()
            .partial_cmp(&b.as_f64())
            .unwrap_or(Ordering::Equal),
    }
}

/// A total order, so that duplicates and partners are found by sorting.
pub(crate) fn compare(a: &Value, b: &Value) -> Ordering {
    match (a, b) {
        (Value::Bool(a), Value::Bool(b)) => a.cmp(b),
        // Whole floats go through the integers, or the order would not be transitive above 2^53.
        (Value::Number(a), Value::Number(b)) => {
            let whole = |n: &Number| n.as_i128().or(n.as_f64().map(|f| f as i128));
            whole(a).cmp(&whole(b)).then_with(|| compare_numbers(a, b))
        }
        (Value::String(a), Value::String(b)) => a.cmp(b),
        (Value::Array(a), Value::Array(b)) => a
            .len()
            .cmp(&b.len())
            .then_with(|| first_difference(a.iter().zip(b).map(|(a, b)| compare(a, b)))),
        (Value::Object(a), Value::Object(b)) => a.len().cmp(&b.len()).then_with(|| {
            let [a, b] = [a, b].map(|fields| {
                let mut fields: Vec<_> = fields.iter().collect();
                fields.sort_unstable_by_key(|(name, _)| *name);
                fields
            });
            first_difference(
                a.iter()
                    .zip(&b)
                    .map(|(a, b)| a.0.cmp(b.0).then_with(|| compare(a.1, b.1))),
            )
        }),
        _ => type_name(a).cmp(type_name(b)),
    }
}

/// Orders two items of a list of type `map` by their keys.
pub(crate) fn compare_keys(keys: &[String], a: &Value, b: &Value) -> Ordering {
    first_difference(keys.iter().map(|key| compare(&a[key], &b[key])))
}

fn first_difference(mut orders: impl Iterator<Item = Ordering>) -> Ordering {
    orders
        .find(|order| order.is_ne())
        .unwrap_or(Ordering::Equal)
}

pub(crate) fn as_integer(number: &Number) -> Option<i64> {
    const EXACT: f64 = (1u64 << 53) as f64;
    let whole = || {
        number
            .as_f64()
            .filter(|f| f.fract() == 0.0 && f.abs() < EXACT)
    };
    number.as_i64().or_else(|| whole().map(|f| f as i64))
}

pub(crate) fn type_name(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "a boolean",
        Value::Number(_) => "a number",
        Value::String(_) => "a string",
        Value::Array(_) => "a list",
        Value::Object(_) => "an object",
    }
}

/// The items of an old list of type `map`, found by the keys of the new ones.
pub(crate) struct Partners<'a> {
    keys: &'a [String],
    sorted: Vec<&'a Value>,
}

impl<'a> Partners<'a> {
    pub fn new(keys: &'a [String], old: Option<&'a Value>) -> Self {
        let items = old.and_then(Value::as_array).filter(|_| !keys.is_empty());
        let mut sorted: Vec<_> = items.into_iter().flatten().collect();
        sorted.sort_by(|a, b| compare_keys(keys, a, b));
        Self { keys, sorted }
    }

    pub fn of(&self, item: &Value) -> Option<&'a Value> {
        let order = |old: &&Value| compare_keys(self.keys, old, item);
        let first = self.sorted.partition_point(|old| order(old).is_lt());
        self.sorted
            .get(first)
            .copied()
            .filter(|old| order(old).is_eq())
    }
}
