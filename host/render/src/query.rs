//! A query string. Each parameter is taken once, and one that nothing takes is an error.

use std::str::FromStr;

use jiff::{SignedDuration, Timestamp};

use crate::reply::{Refusal, Result};

#[derive(Default)]
pub struct Query(Vec<(String, String)>);

impl Query {
    pub fn parse(text: Option<&str>) -> Self {
        let pairs = url::form_urlencoded::parse(text.unwrap_or_default().as_bytes());
        Self(
            pairs
                .into_owned()
                .filter(|(_, value)| !value.is_empty())
                .collect(),
        )
    }

    /// Each value as it was given, for text that may hold a comma.
    pub fn texts(&mut self, name: &str) -> Vec<String> {
        let taken = self.0.extract_if(.., |(key, _)| key == name);
        taken.map(|(_, value)| value).collect()
    }

    /// From `name=a,b`, `name=a&name=b` or both.
    pub fn list(&mut self, name: &str) -> Vec<String> {
        let texts = self.texts(name);
        texts
            .iter()
            .flat_map(|text| text.split(','))
            .map(String::from)
            .collect()
    }

    pub fn one<T: FromStr<Err: std::fmt::Display>>(&mut self, name: &str) -> Result<Option<T>> {
        let parsed = self.texts(name).pop().map(|text| text.parse()).transpose();
        parsed.map_err(|error| Refusal::invalid(format!("{name}: {error}")))
    }

    pub fn limit(&mut self) -> Result<usize> {
        match self.one("limit")?.unwrap_or(20) {
            limit @ 1..=100 => Ok(limit),
            _ => Err(Refusal::invalid("limit must be from 1 to 100")),
        }
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.iter().any(|(key, _)| key == name)
    }

    /// `startTime` and `endTime`, which are an hour before the end, and now, unless they are given.
    pub fn period(&mut self) -> Result<(Timestamp, Timestamp)> {
        let (start, end) = (self.one("startTime")?, self.one("endTime")?);
        let until = end.unwrap_or_else(|| Timestamp::now().max(start.unwrap_or_default()));
        match start.or(until.checked_sub(SignedDuration::from_hours(1)).ok()) {
            Some(since) if since <= until => Ok((since, until)),
            _ => Err(Refusal::invalid("startTime must not be after endTime")),
        }
    }

    pub fn is_forward(&mut self) -> Result<bool> {
        match self.texts("direction").pop().as_deref() {
            Some("forward") => Ok(true),
            Some("backward") | None => Ok(false),
            Some(_) => Err(Refusal::invalid("direction must be forward or backward")),
        }
    }

    pub fn finish(&self) -> Result<()> {
        match self.0.first() {
            Some((name, _)) => Err(Refusal::invalid(format!(
                "this operation has no parameter {name:?}"
            ))),
            None => Ok(()),
        }
    }
}
