//! Reads a call's arguments. Models quote numbers and guess at spellings, which is forgiven; an
//! unknown argument is not, since a misspelt `dryRun` must not become a write.

use std::fmt::Display;
use std::str::FromStr;
use std::time::Duration;

use serde::de::Error as _;
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use setpoint_api::{Problem, Wait};
use setpoint_engine::Error;
use setpoint_model::{ObjectKey, READY};

use crate::door::Visit;

/// Within the minute that most clients give a call.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(50);

pub fn parse<'a, T: Deserialize<'a>>(json: &'a str) -> Result<T, Problem> {
    // Following the path costs time, so it is done only for a mistake.
    serde_json::from_str(json).or_else(|_| {
        serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(json)).map_err(
            |error| {
                let said = error.inner().to_string();
                let said = said
                    .rsplit_once(" at line ")
                    .map_or(&*said, |(start, _)| start);
                match said.strip_prefix("missing field ") {
                    Some(field) => invalid(field.trim_matches('`'), "is required"),
                    None => invalid(&error.path().to_string(), said),
                }
            },
        )
    })
}

pub fn invalid(argument: &str, message: impl Into<String>) -> Problem {
    Error::invalid(argument, message).into()
}

/// A number, a boolean or text, quoted or not.
#[derive(Clone, Copy)]
pub struct Loose<T>(pub T);

impl<'de, T: FromStr<Err: Display>> Deserialize<'de> for Loose<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = match Value::deserialize(deserializer)? {
            Value::String(text) => text,
            Value::Array(_) | Value::Object(_) => {
                return Err(D::Error::custom(
                    "must be one value, not a list or an object",
                ));
            }
            other => other.to_string(),
        };
        let expected = match std::any::type_name::<T>() {
            "usize" => "must be a whole number, 0 or more: ",
            _ => "",
        };
        let parsed = text.strip_suffix(".0").unwrap_or(&text).parse().map(Self);
        parsed.map_err(|error| D::Error::custom(format!("{expected}{error}")))
    }
}

pub type Flag = Option<Loose<bool>>;
pub type Text = Option<Loose<String>>;

pub fn is_set(flag: Flag) -> bool {
    flag.is_some_and(|flag| flag.0)
}

pub fn limit(given: Option<Loose<usize>>, default: usize, most: usize) -> usize {
    given
        .map(|given| given.0)
        .filter(|given| *given > 0)
        .unwrap_or(default)
        .min(most)
}

/// `wait` is true, false or a condition. `timeout` is seconds, or a duration such as `2m`.
pub fn wait(wait: Text, timeout: Text, by_default: bool) -> Result<Option<Wait>, Problem> {
    let condition = match wait.as_ref().map(|wait| wait.0.as_str()) {
        None => by_default.then_some(READY),
        Some("false") => None,
        Some("true" | "") => Some(READY),
        Some(named) => Some(named.strip_prefix("condition=").unwrap_or(named)),
    };
    if condition.is_none() {
        return Ok(None);
    }
    let timeout = match timeout {
        None => format!("{}s", DEFAULT_TIMEOUT.as_secs()),
        Some(Loose(seconds)) if seconds.parse::<f64>().is_ok() => seconds + "s",
        Some(Loose(duration)) => duration,
    };
    Wait::parse(condition.map(Into::into), Some(&timeout))
}

impl Visit {
    pub fn locate(
        &self,
        kind: &str,
        namespace: Option<&str>,
        name: &str,
    ) -> Result<ObjectKey, Problem> {
        let (engine, catalog) = (&self.api.engine, self.api.engine.catalog());
        Ok(engine.locate(&self.caller, catalog.resolve(kind)?, namespace, name)?)
    }
}
