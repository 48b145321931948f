//! The machine's log lines, as those of Services and Deploys.

use jiff::{SignedDuration, Timestamp};
use paas_kinds::Phase;
use serde::{Deserialize, Serialize};
use setpoint_machine::protocol::{LogLine, LogSource};

use crate::objects::Deploy;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Source {
    Build,
    App,
    /// One-off jobs, cron runs and pre-deploy commands.
    Job,
    Request,
    /// What Setpoint has to say about a Deploy.
    Platform,
}

impl From<Source> for LogSource {
    fn from(source: Source) -> Self {
        match source {
            Source::Build => Self::Build,
            Source::App => Self::App,
            Source::Job => Self::Task,
            Source::Request => Self::Request,
            Source::Platform => Self::Note,
        }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Line {
    /// For `after` and `before`.
    pub cursor: String,
    /// No two stored lines have the same.
    pub time: Timestamp,
    pub service: String,
    pub deploy: String,
    pub source: Source,
    /// Empty unless an app printed the line or answered the request.
    pub instance: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub job: Option<String>,
    pub text: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub request: Option<Request>,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Request {
    pub method: String,
    pub host: String,
    pub path: String,
    pub status: u16,
    pub bytes: u64,
    pub duration_ms: f64,
    pub client: std::net::IpAddr,
}

/// The cursor that a line of this time would have.
pub fn cursor_at(time: Timestamp) -> u64 {
    time.as_nanosecond().clamp(0, u64::MAX.into()) as u64
}

impl From<LogLine> for Line {
    /// A checkout has the name of the Deploy that built it, and a process adds its index to its Deploy's.
    fn from(line: LogLine) -> Self {
        let (source, instance, job) = match line.source {
            LogSource::Build => (Source::Build, String::new(), None),
            LogSource::Note => (Source::Platform, String::new(), None),
            LogSource::Task => (Source::Job, String::new(), Some(line.name)),
            LogSource::App => (Source::App, line.name, None),
            LogSource::Request => (Source::Request, line.name, None),
        };
        Self {
            cursor: line.cursor.to_string(),
            time: Timestamp::from_nanosecond(line.cursor.into()).unwrap_or_default(),
            service: line.owner,
            deploy: line.release,
            source,
            instance,
            job,
            text: line.text,
            request: line.request.map(|served| Request {
                method: served.method,
                host: served.host,
                path: served.path,
                status: served.status,
                bytes: served.bytes,
                duration_ms: served.micros as f64 / 1000.0,
                client: served.client,
            }),
        }
    }
}

impl Deploy {
    /// When it went live or failed. That is recorded in whole milliseconds, and this is the end of that one.
    pub fn finished(&self) -> Option<Timestamp> {
        let time: Timestamp = self.status.finished_at.as_ref()?.parse().ok()?;
        time.checked_add(SignedDuration::from_millis(1)).ok()
    }

    /// Why it failed, if it did.
    pub fn verdict(&self) -> Option<Line> {
        let time = self.finished().unwrap_or(self.entry.at);
        (self.status.phase == Phase::Failed).then(|| Line {
            cursor: cursor_at(time).to_string(),
            time,
            service: self.spec.service.clone(),
            deploy: self.name().into(),
            source: Source::Platform,
            instance: String::new(),
            job: None,
            text: format!("{} failed: {}", self.name(), self.status.message),
            request: None,
        })
    }
}
