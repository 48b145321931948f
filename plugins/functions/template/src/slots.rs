//! Keeps values out of the YAML text. An expression prints a numbered slot, and its value is put in
//! after the YAML is parsed, so no value can change the structure.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use minijinja::value::ValueKind;
use minijinja::{Error, ErrorKind, Value as Jinja};
use serde_json::{Map, Value};

/// A noncharacter, which Unicode keeps for a program's own use. One stands on each side of a slot.
const MARK: char = '\u{fdd0}';

#[derive(Clone, Default)]
pub struct Slots(Arc<Mutex<Vec<Value>>>);

pub fn error(cause: impl ToString) -> Error {
    Error::new(ErrorKind::InvalidOperation, cause.to_string())
}

impl Slots {
    /// Gives the text to print for the value.
    pub fn reserve(&self, value: &Jinja) -> Result<String, Error> {
        let value = self.to_json(value)?;
        let mut values = self.values();
        values.push(value);
        Ok(format!("{MARK}{}{MARK}", values.len() - 1))
    }

    /// The value of the slot that is all of this text.
    pub fn whole(&self, text: &str) -> Option<Value> {
        let index: usize = text.strip_prefix(MARK)?.strip_suffix(MARK)?.parse().ok()?;
        self.values().get(index).cloned()
    }

    /// The text, with each slot's value in its place.
    pub fn fill(&self, text: &str) -> Result<String, String> {
        let values = self.values();
        let mut out = String::with_capacity(text.len());
        for (position, part) in text.split(MARK).enumerate() {
            if position % 2 == 0 {
                out += part;
                continue;
            }
            match part.parse().ok().and_then(|index: usize| values.get(index)) {
                Some(Value::String(text)) => out += text,
                Some(value @ (Value::Number(_) | Value::Bool(_))) => out += &value.to_string(),
                Some(Value::Null) => return Err("a null cannot be a part of text".into()),
                Some(_) => {
                    return Err(
                        "a map or a list cannot be a part of text: use to_json, to_yaml or join"
                            .into(),
                    );
                }
                None => {
                    return Err(
                        "a macro's or a block's output was cut: filter its values instead".into(),
                    );
                }
            }
        }
        Ok(out)
    }

    pub fn to_json(&self, value: &Jinja) -> Result<Value, Error> {
        let text = |value: &Jinja| match value.as_str() {
            Some(text) => self.fill(text).map_err(error),
            None => Ok(value.to_string()),
        };
        Ok(match value.kind() {
            ValueKind::Undefined => return Err(ErrorKind::UndefinedError.into()),
            ValueKind::None => Value::Null,
            ValueKind::Bool => value.is_true().into(),
            ValueKind::String => text(value)?.into(),
            ValueKind::Number => match value.as_i64().filter(|_| value.is_integer()) {
                Some(integer) => integer.into(),
                None => serde_json::Number::from_f64(value.clone().try_into()?)
                    .ok_or_else(|| error(format!("{value} is not a number that JSON has")))?
                    .into(),
            },
            ValueKind::Seq | ValueKind::Iterable => {
                let items = value.try_iter()?.map(|item| self.to_json(&item));
                Value::Array(items.collect::<Result<_, _>>()?)
            }
            ValueKind::Map => {
                let mut fields = Map::new();
                for key in value.try_iter()? {
                    fields.insert(text(&key)?, self.to_json(&value.get_item(&key)?)?);
                }
                fields.into()
            }
            kind => return Err(error(format!("a value of type {kind} cannot be printed"))),
        })
    }

    fn values(&self) -> MutexGuard<'_, Vec<Value>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Every outside value comes in through here, so none can pass for a slot.
pub fn from_json(value: &Value) -> Result<Jinja, Error> {
    let text = |text: &str| match text.contains(MARK) {
        true => Err(error(
            "a value holds the noncharacter U+FDD0, which templates reserve",
        )),
        false => Ok(Jinja::from(text)),
    };
    Ok(match value {
        Value::Null => ().into(),
        Value::Bool(holds) => (*holds).into(),
        Value::Number(number) => match number.as_i64() {
            Some(integer) => integer.into(),
            None => number.as_f64().into(),
        },
        Value::String(value) => text(value)?,
        Value::Array(items) => items
            .iter()
            .map(from_json)
            .collect::<Result<Vec<_>, _>>()?
            .into(),
        Value::Object(fields) => {
            let pairs = fields
                .iter()
                .map(|(key, value)| Ok((text(key)?, from_json(value)?)));
            Jinja::from_pairs(pairs.collect::<Result<Vec<_>, Error>>()?)
        }
    })
}
