//! Which lines are asked for, and how Render labels them.

use std::collections::BTreeMap;

use jiff::Timestamp;
use paas_kinds::render;
use paas_kinds::render::instance_id;
use regex::{RegexSet, RegexSetBuilder};
use serde_json::{Value, json};
use setpoint_model::Digest;
use setpoint_paas::{Line, LogQuery, Source};

use crate::call::{Call, Sort};
use crate::reply::{Refusal, Result};
use crate::services::service_id;

/// The most pages of the log that one request reads.
const MAX_PAGES: usize = 20;
const PAGE: usize = 5000;
const MAX_PATTERN_BYTES: usize = 256 << 10;

/// In the order of their gravity, each with its other spellings.
const LEVELS: [&[&str]; 8] = [
    &["debug", "trace"],
    &["info"],
    &["notice"],
    &["warning", "warn"],
    &["error", "err"],
    &["critical", "crit", "fatal", "panic"],
    &["alert"],
    &["emergency", "emerg"],
];

fn level_named(name: &str) -> Option<&'static str> {
    let has_it = |names: &&[&str]| names.iter().any(|it| it.eq_ignore_ascii_case(name));
    LEVELS.into_iter().find(has_it).map(|names| names[0])
}

/// A request's follows from its status. Any other line may say its own, in JSON or as `level=…`.
fn level(line: &Line) -> &'static str {
    let said = || match serde_json::from_str::<Value>(&line.text) {
        Ok(fields) => level_named(fields["level"].as_str()?),
        Err(_) => {
            let mut words = line.text.split_whitespace();
            level_named(
                words
                    .find_map(|it| it.strip_prefix("level="))?
                    .trim_matches('"'),
            )
        }
    };
    match line.request.as_ref().map(|request| request.status) {
        Some(500..) => "error",
        Some(400..) => "warning",
        Some(_) => "info",
        None => said().unwrap_or("info"),
    }
}

/// None if all are plain text, which the machine finds faster. `*` is any text, and `/…/` a regular expression.
fn patterns(texts: &[String]) -> Result<Option<RegexSet>> {
    fn expression(text: &str) -> Option<&str> {
        text.strip_prefix('/')?.strip_suffix('/')
    }
    if (texts.iter()).all(|text| expression(text).is_none() && !text.contains('*')) {
        return Ok(None);
    }
    let translated = texts.iter().map(|text| match expression(text) {
        Some(given) => given.into(),
        None => Vec::from_iter(text.split('*').map(regex::escape)).join(".*"),
    });
    let set = RegexSetBuilder::new(translated)
        .case_insensitive(true)
        .size_limit(MAX_PATTERN_BYTES)
        .build();
    set.map(Some)
        .map_err(|error| Refusal::invalid(format!("text: {error}")))
}

pub struct Search {
    pub namespace: String,
    pub query: LogQuery,
    pub since: Timestamp,
    pub until: Timestamp,
    /// The ids that were asked for, by the name of the Service or the Job.
    ids: BTreeMap<String, String>,
    pub services: Vec<String>,
    /// The machine knows none of these, so they are checked here.
    instances: Vec<String>,
    levels: Vec<&'static str>,
    patterns: Option<RegexSet>,
}

impl Search {
    /// Takes the rest of the query.
    pub async fn new(call: &mut Call) -> Result<Self> {
        let given = &mut call.query;
        let (owner, resources) = (given.one::<String>("ownerId")?, given.list("resource"));
        let (since, until) = given.period()?;
        let mut sources = Vec::new();
        for r#type in given.list("type") {
            sources.extend_from_slice(match r#type.as_str() {
                "app" => &[Source::App, Source::Job],
                "build" => &[Source::Build, Source::Platform],
                "request" => &[Source::Request][..],
                _ => return Err(Refusal::invalid("type must be app, request or build")),
            });
        }
        if sources.is_empty() {
            use Source::*;
            sources.extend([App, Job, Build, Platform, Request]);
        }
        let texts = given.texts("text").into_iter();
        let mut texts = Vec::from_iter(texts.map(|text| text.trim_matches('*').to_owned()));
        let patterns = patterns(&texts)?;
        texts.retain(|_| patterns.is_none());
        let query = LogQuery {
            sources,
            texts,
            methods: given.list("method"),
            hosts: given.list("host"),
            paths: given.list("path"),
            statuses: given.list("statusCode"),
            since: Some(since),
            until: Some(until),
            backward: !given.is_forward()?,
            ..LogQuery::default()
        };
        let level = |name: &String| {
            level_named(name).ok_or_else(|| Refusal::invalid(format!("there is no level {name:?}")))
        };
        let levels = given
            .list("level")
            .iter()
            .map(level)
            .collect::<Result<_>>()?;
        let instances = given.list("instance");
        given.finish()?;
        let (Some(owner), false) = (owner, resources.is_empty()) else {
            return Err(Refusal::invalid("ownerId and resource are required"));
        };
        let mut search = Self {
            namespace: call.namespace(&owner).await?,
            query,
            since,
            until,
            ids: BTreeMap::new(),
            services: Vec::new(),
            instances,
            levels,
            patterns,
        };
        let is_of_jobs = resources[0].starts_with("job-");
        for id in resources {
            if id.starts_with("job-") != is_of_jobs {
                return Err(Refusal::invalid("resource: ask for services or for jobs"));
            }
            let sort = if is_of_jobs { Sort::JOB } else { Sort::SERVICE };
            let entry = call.find_in(sort, &id, &search.namespace).await?;
            let name = entry.key.name().to_owned();
            if is_of_jobs {
                search.query.jobs.push(name.clone());
                let service = entry.owner.as_ref().map(|key| key.name().to_owned());
                search.services.extend(service);
                search.ids.insert(name, id);
            } else {
                search.services.push(name.clone());
                search.ids.insert(name, service_id(&entry));
            }
        }
        search.services.sort();
        search.services.dedup();
        Ok(search)
    }

    pub fn labels(&self, line: &Line) -> Vec<(&'static str, String)> {
        let job = line.job.as_ref().filter(|_| !self.query.jobs.is_empty());
        let id = self.ids.get(job.unwrap_or(&line.service));
        let id = id.cloned().unwrap_or_default();
        let r#type = match line.source {
            Source::App | Source::Job => "app",
            Source::Build | Source::Platform => "build",
            Source::Request => "request",
        };
        let process = line.job.as_ref().unwrap_or(&line.instance);
        let instance = (!process.is_empty()).then(|| ("instance", instance_id(&id, process)));
        let mut labels = vec![("resource", id)];
        labels.extend(instance);
        labels.extend([("level", level(line).into()), ("type", r#type.into())]);
        if let Some(request) = &line.request {
            labels.extend([
                ("host", request.host.clone()),
                ("method", request.method.clone()),
                ("path", request.path.clone()),
                ("statusCode", request.status.to_string()),
            ]);
        }
        labels
    }

    pub fn wants(&self, line: &Line) -> bool {
        let is_asked =
            |(name, id): &(&str, String)| *name == "instance" && self.instances.contains(id);
        (self.levels.is_empty() || self.levels.contains(&level(line)))
            && self.patterns.iter().all(|set| set.is_match(&line.text))
            && (self.instances.is_empty() || self.labels(line).iter().any(is_asked))
    }

    pub fn show(&self, line: &Line) -> Value {
        let labels = self.labels(line).into_iter();
        json!({
            "id": render::id("log", &Digest::of(line.cursor.as_bytes()).hex()),
            "message": line.text,
            "timestamp": line.time,
            "labels": Vec::from_iter(labels.map(|(name, value)| json!({"name": name, "value": value}))),
        })
    }

    /// Up to `limit` lines, and the time of the line that a next page starts with, if there may be one.
    pub async fn page(&self, call: &Call, limit: usize) -> Result<(Vec<Line>, Option<Timestamp>)> {
        let is_sifted =
            !self.levels.is_empty() || !self.instances.is_empty() || self.patterns.is_some();
        let (mut query, mut lines, mut reached) = (self.query.clone(), Vec::new(), None);
        query.limit = Some(if is_sifted { PAGE } else { limit + 1 });
        for _ in 0..MAX_PAGES {
            let page = (call.door.paas).logs(&call.caller, &self.namespace, &self.services, &query);
            let page = page.await?;
            reached = page.lines.last().map(|line| line.time).or(reached);
            lines.extend(page.lines.into_iter().filter(|line| self.wants(line)));
            if let Some(next) = lines.get(limit).map(|line| line.time) {
                lines.truncate(limit);
                return Ok((lines, Some(next)));
            }
            if !page.more {
                return Ok((lines, None));
            }
            match query.backward {
                true => query.before = Some(page.cursor),
                false => query.after = Some(page.cursor),
            }
        }
        lines.pop_if(|last| Some(last.time) == reached);
        Ok((lines, reached))
    }
}
