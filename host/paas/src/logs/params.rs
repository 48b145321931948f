//! The query string of a log's route.

use jiff::Timestamp;
use serde::Deserialize;
use serde::de::value::{Error as ValueError, StrDeserializer};

use super::LogQuery;
use crate::Error;
use crate::lines::Source;

/// All but `text` and `path` take several values, with commas between them.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LogParams {
    pub follow: bool,
    pub tail: Option<usize>,
    source: String,
    deploy: String,
    instance: String,
    job: String,
    text: Option<String>,
    method: String,
    host: String,
    path: Option<String>,
    status: String,
    since: Option<Timestamp>,
    until: Option<Timestamp>,
    after: Option<String>,
    before: Option<String>,
    direction: Direction,
    limit: Option<usize>,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Direction {
    #[default]
    Forward,
    Backward,
}

fn list(values: &str) -> Vec<String> {
    let each = values.split(',').filter(|value| !value.is_empty());
    each.map(String::from).collect()
}

impl LogParams {
    pub fn query(&self) -> Result<LogQuery, Error> {
        let source = |name: &String| {
            Source::deserialize(StrDeserializer::<ValueError>::new(name))
                .map_err(|error| Error::Unreadable(format!("source: {error}")))
        };
        let query = LogQuery {
            sources: list(&self.source)
                .iter()
                .map(source)
                .collect::<Result<_, _>>()?,
            deploys: list(&self.deploy),
            instances: list(&self.instance),
            jobs: list(&self.job),
            texts: Vec::from_iter(self.text.clone()),
            methods: list(&self.method),
            hosts: list(&self.host),
            paths: Vec::from_iter(self.path.clone()),
            statuses: list(&self.status),
            since: self.since,
            until: self.until,
            after: self.after.clone(),
            before: self.before.clone(),
            backward: self.direction == Direction::Backward,
            limit: self.limit,
        };
        if self.follow {
            query.check_followable()?;
        }
        Ok(query)
    }
}
