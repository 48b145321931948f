//! A Deploy's lines, out of the log of the checkout that it runs.

use futures::stream::{self, BoxStream, StreamExt};
use jiff::Timestamp;
use paas_kinds::Phase;
use serde::Serialize;
use setpoint_machine::protocol::{Event, Kind, LogLine, LogQuery, LogSource};
use setpoint_machine::{Client, Error as MachineError};

use crate::Error;
use crate::objects::Deploy;

/// How much of its output is shown to explain a failure.
const LAST_LINES: usize = 30;

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Source {
    Build,
    App,
    Platform,
}

#[derive(Serialize)]
pub struct Line {
    pub time: Timestamp,
    pub deploy: String,
    pub source: Source,
    /// Empty unless the source is an app.
    pub instance: String,
    pub text: String,
}

impl From<LogLine> for Line {
    /// A checkout and its job have the name of their Deploy, and a process adds its index.
    fn from(
        LogLine {
            time,
            kind,
            name,
            text,
            ..
        }: LogLine,
    ) -> Self {
        let (source, deploy, instance) = match kind {
            Kind::Process => {
                let deploy = name.rsplit_once('-').map_or("", |(deploy, _)| deploy);
                (Source::App, deploy.to_owned(), name)
            }
            Kind::Job => (Source::Build, name, String::new()),
            _ => (Source::Platform, name, String::new()),
        };
        Self {
            time,
            deploy,
            source,
            instance,
            text,
        }
    }
}

impl Line {
    /// Why the Deploy failed, if it did.
    pub fn verdict(deploy: &Deploy) -> Option<Self> {
        let status = &deploy.status;
        let finished = status.finished_at.as_ref().and_then(|at| at.parse().ok());
        (status.phase == Phase::Failed).then(|| Self {
            time: finished.unwrap_or(deploy.entry.at),
            deploy: deploy.name().into(),
            source: Source::Platform,
            instance: String::new(),
            text: format!("{} failed: {}", deploy.name(), status.message),
        })
    }
}

/// A position in a checkout's log.
#[derive(Clone)]
pub struct Reader {
    machine: Client,
    namespace: String,
    pub checkout: String,
    query: LogQuery,
}

impl Reader {
    /// None before the Deploy has a build, and after that is collected.
    pub fn of(machine: &Client, deploy: &Deploy, only: Option<LogSource>) -> Option<Self> {
        // What an earlier Deploy's checkout logged before a rollback is not the rollback's.
        let since = deploy
            .spec
            .rollback_to
            .as_ref()
            .and(deploy.entry.metadata().creation_timestamp);
        Some(Self {
            machine: machine.clone(),
            namespace: deploy.namespace().into(),
            checkout: deploy.status.build.clone()?,
            query: LogQuery {
                only,
                since,
                ..LogQuery::default()
            },
        })
    }

    /// The lines that have come since the last read.
    pub async fn read(&mut self) -> Result<Vec<Line>, Error> {
        let lines: Vec<_> = match self.open(false).await {
            Err(MachineError::NotFound(_)) => Vec::new(),
            lines => lines?.collect().await,
        };
        Ok(lines.into_iter().map(|line| self.pass(line)).collect())
    }

    /// Moves past a line that [`Self::follow`] gave.
    pub fn pass(&mut self, line: LogLine) -> Line {
        self.query.after = Some(line.cursor);
        line.into()
    }

    /// All later lines. It waits for a checkout that is not there yet, and outlasts a restart of the machine.
    pub fn follow(&self) -> BoxStream<'static, LogLine> {
        let start = (self.clone(), stream::empty::<LogLine>().boxed(), false);
        let lines = stream::unfold(start, |(mut reader, mut lines, mut tried)| async move {
            loop {
                if let Some(line) = lines.next().await {
                    reader.query.after = Some(line.cursor);
                    return Some((line, (reader, lines, true)));
                }
                let mut events = reader.machine.events();
                if !tried && let Ok(opened) = reader.open(true).await {
                    (lines, tried) = (opened, true);
                    continue;
                }
                while !reader.is_woken_by(&events.next().await?) {}
                tried = false;
            }
        });
        lines.boxed()
    }

    fn is_woken_by(&self, event: &Event) -> bool {
        match event {
            Event::Changed { ns, name, .. } => *ns == self.namespace && *name == self.checkout,
            Event::Heartbeat | Event::Reconnected => true,
        }
    }

    async fn open(&self, follow: bool) -> Result<BoxStream<'static, LogLine>, MachineError> {
        let query = LogQuery {
            follow,
            ..self.query.clone()
        };
        self.machine
            .logs(&self.namespace, &self.checkout, query)
            .await
    }
}

/// The end of what a Deploy's build or app printed.
pub async fn last_output(
    machine: &Client,
    deploy: &Deploy,
    of: LogSource,
) -> Result<Vec<Line>, Error> {
    let Some(mut reader) = Reader::of(machine, deploy, Some(of)) else {
        return Ok(Vec::new());
    };
    let mut lines = reader.read().await?;
    lines.retain(|line| line.deploy == deploy.name() && line.source != Source::Platform);
    lines.drain(..lines.len().saturating_sub(LAST_LINES));
    Ok(lines)
}
