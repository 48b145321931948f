//! What can be asked of a log.

use jiff::Timestamp;
use setpoint_machine::protocol;

use crate::Error;
use crate::lines::{Source, cursor_at};

const MAX_VALUES: usize = 30;
const MAX_VALUE_BYTES: usize = 1024;

/// A line must match every list that is not empty, by any of its items.
#[derive(Clone, Debug, Default)]
pub struct LogQuery {
    /// With none: requests if a field of theirs is asked for, and otherwise all but requests.
    pub sources: Vec<Source>,
    pub deploys: Vec<String>,
    pub instances: Vec<String>,
    pub jobs: Vec<String>,
    /// Anywhere in the text, in any case of the ASCII letters.
    pub texts: Vec<String>,
    pub methods: Vec<String>,
    /// In a host or a path, `*` stands for any text.
    pub hosts: Vec<String>,
    pub paths: Vec<String>,
    /// Such as `404`, `5xx` or `5*`.
    pub statuses: Vec<String>,
    /// Both times are included.
    pub since: Option<Timestamp>,
    pub until: Option<Timestamp>,
    /// Cursors of lines or pages. Neither is included.
    pub after: Option<String>,
    pub before: Option<String>,
    /// Newest first.
    pub backward: bool,
    /// Of a page: 100 unless given, and never more than 5,000 lines or about 1 MiB.
    pub limit: Option<usize>,
}

impl LogQuery {
    pub(crate) fn of(&self, owners: Vec<String>) -> Result<protocol::LogQuery, Error> {
        self.check()?;
        let earliest = self.since.map(|time| cursor_at(time).saturating_sub(1));
        let latest = self.until.map(|time| cursor_at(time).saturating_add(1));
        let before = cursor("before", &self.before)?;
        let each = |values: &[String], change: fn(&str) -> String| -> Vec<String> {
            values.iter().map(|value| change(value)).collect()
        };
        Ok(protocol::LogQuery {
            owners,
            sources: self.sources()?.into_iter().map(Into::into).collect(),
            releases: self.deploys.clone(),
            names: [&self.instances[..], &self.jobs[..]].concat(),
            texts: self.texts.clone(),
            methods: each(&self.methods, str::to_ascii_uppercase),
            hosts: each(&self.hosts, str::to_ascii_lowercase),
            paths: self.paths.clone(),
            statuses: self
                .statuses
                .iter()
                .map(|it| status(it))
                .collect::<Result<_, _>>()?,
            after: cursor("after", &self.after)?.max(earliest).unwrap_or(0),
            before: before.into_iter().chain(latest).min(),
            backward: self.backward,
            limit: None,
            wait: false,
        })
    }

    pub(crate) fn sources(&self) -> Result<Vec<Source>, Error> {
        let of_requests = [&self.methods, &self.hosts, &self.paths, &self.statuses];
        let is_of_requests = of_requests.iter().any(|list| !list.is_empty());
        let mut sources = match &self.sources[..] {
            [] if is_of_requests => vec![Source::Request],
            [] => vec![Source::Build, Source::App, Source::Job, Source::Platform],
            given => given.to_vec(),
        };
        let (by_instance, by_job) = (!self.instances.is_empty(), !self.jobs.is_empty());
        sources.retain(|source| match source {
            Source::Request => by_instance || !by_job,
            _ if is_of_requests => false,
            Source::App => by_instance || !by_job,
            Source::Job => by_job || !by_instance,
            Source::Build | Source::Platform => !by_instance && !by_job,
        });
        if sources.is_empty() {
            return Err(Error::Unreadable(
                "no line of these sources has what is asked for: only requests have a method, host, path or status, only they and apps an instance, and only jobs a job".into(),
            ));
        }
        Ok(sources)
    }

    fn check(&self) -> Result<(), Error> {
        for (name, values) in [
            ("deploy", &self.deploys),
            ("instance", &self.instances),
            ("job", &self.jobs),
            ("text", &self.texts),
            ("method", &self.methods),
            ("host", &self.hosts),
            ("path", &self.paths),
            ("status", &self.statuses),
        ] {
            if values.len() > MAX_VALUES || values.iter().any(|it| it.len() > MAX_VALUE_BYTES) {
                return Err(Error::Unreadable(format!(
                    "{name}: give at most {MAX_VALUES} values of {MAX_VALUE_BYTES} bytes"
                )));
            }
        }
        match self.limit {
            Some(0) => Err(Error::Unreadable("limit: it must be at least 1".into())),
            _ => Ok(()),
        }
    }

    pub(crate) fn check_followable(&self) -> Result<(), Error> {
        if self.backward || self.limit.is_some() || self.until.is_some() || self.before.is_some() {
            return Err(Error::Unreadable(
                "following goes forward and has no end: leave out direction, limit, until and before".into(),
            ));
        }
        Ok(())
    }
}

fn cursor(name: &str, given: &Option<String>) -> Result<Option<u64>, Error> {
    let refusal = |_| Error::Unreadable(format!("{name}: give the cursor of a line"));
    let cursor = given.as_deref().map(str::parse).transpose();
    cursor.map_err(refusal)
}

fn status(given: &str) -> Result<String, Error> {
    let digits = given.trim_end_matches(['x', 'X', '*']);
    let is_number = digits.bytes().all(|byte| byte.is_ascii_digit());
    match digits.len() {
        3 if is_number && digits == given => Ok(digits.into()),
        1 | 2 if is_number && digits != given => Ok(format!("{digits}*")),
        _ => Err(Error::Unreadable(format!(
            "status: {given:?} is neither a code such as 404 nor a class such as 5xx"
        ))),
    }
}
