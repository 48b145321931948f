//! `GET .../logs` of a Service or a Deploy.

use std::collections::HashSet;

use axum::Extension;
use axum::extract::Path;
use axum::response::Response;
use futures::stream::{AbortHandle, Abortable, BoxStream, SelectAll, StreamExt, abortable};
use serde::Deserialize;
use setpoint_api::{Authenticated, Params, Problem};
use setpoint_engine::Caller;
use setpoint_machine::protocol::{LogLine, LogSource};
use setpoint_model::ObjectKey;
use setpoint_model::kinds::Verb;

use crate::lines::{Line, Reader, Source, last_output};
use crate::objects::{Changes, DEPLOYS, Deploy, SERVICES, Service};
use crate::streaming::Outlet;
use crate::{Error, Paas};

/// Checkouts that are still followed after their Deploy's turn, for the last words of what drains.
const LINGERING: usize = 2;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Query {
    follow: bool,
    tail: Option<usize>,
    source: Option<Wanted>,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Wanted {
    Build,
    App,
}

enum Subject {
    Service(Box<Service>),
    Deploy(Box<Deploy>),
}

pub async fn of_service(
    Extension(paas): Extension<Paas>,
    Authenticated(caller): Authenticated,
    Path((namespace, name)): Path<(String, String)>,
    Params(query): Params<Query>,
) -> Result<Response, Problem> {
    let key = ObjectKey::new(SERVICES, &namespace, &name);
    let service = Service::parse(paas.engine.get(&caller, &key)?)?;
    let log = Log::new(paas, Subject::Service(service.into()), query);
    Ok(log.answer(caller, key, name).await?)
}

pub async fn of_deploy(
    Extension(paas): Extension<Paas>,
    Authenticated(caller): Authenticated,
    Path((namespace, name)): Path<(String, String)>,
    Params(query): Params<Query>,
) -> Result<Response, Problem> {
    let key = ObjectKey::new(DEPLOYS, &namespace, &name);
    let deploy = Deploy::parse(paas.engine.get(&caller, &key)?)?;
    let service = deploy.spec.service.clone();
    let log = Log::new(paas, Subject::Deploy(deploy.into()), query);
    Ok(log.answer(caller, key, service).await?)
}

struct Log {
    paas: Paas,
    subject: Subject,
    query: Query,
    /// The checkouts that are read, the most recently needed last.
    checkouts: Vec<(String, AbortHandle)>,
    later: SelectAll<Abortable<BoxStream<'static, LogLine>>>,
    /// The Deploys whose failure has been told.
    explained: HashSet<String>,
}

impl Log {
    fn new(paas: Paas, subject: Subject, query: Query) -> Self {
        Self {
            paas,
            subject,
            query,
            checkouts: Vec::new(),
            later: SelectAll::new(),
            explained: HashSet::new(),
        }
    }

    async fn answer(
        mut self,
        caller: Caller,
        key: ObjectKey,
        service: String,
    ) -> Result<Response, Error> {
        let engine = self.paas.engine.clone();
        let mut changes = Changes::of(&engine, key.namespace(), &service)?;
        let mut lines = self.take_in().await?.unwrap_or_default();
        lines.drain(
            ..lines
                .len()
                .saturating_sub(self.query.tail.unwrap_or(usize::MAX)),
        );
        let (outlet, response) = Outlet::ndjson();
        tokio::spawn(async move {
            let work = async {
                loop {
                    for line in &lines {
                        outlet.send_json(line).await;
                    }
                    if !self.query.follow {
                        return Ok(());
                    }
                    lines = tokio::select! {
                        Some(line) = self.later.next() => {
                            Some(Line::from(line)).into_iter().filter(|line| self.shows(line)).collect()
                        }
                        changed = changes.next() => {
                            changed?;
                            match self.take_in().await {
                                // It is asked again at the next change or bookmark.
                                Err(Error::Machine(_)) => Vec::new(),
                                Err(error) => return Err(error),
                                Ok(Some(lines)) => lines,
                                Ok(None) => return Ok(()),
                            }
                        }
                    };
                }
            };
            _ = outlet
                .attend(&engine, (&caller, Verb::Get, &key), work)
                .await;
        });
        Ok(response)
    }

    /// The Deploys that speak for the subject now. None once it is gone.
    fn deploys(&self) -> Result<Option<Vec<Deploy>>, Error> {
        let engine = &self.paas.engine;
        let service = match &self.subject {
            Subject::Deploy(deploy) => return Ok(deploy.again(engine)?.map(|now| vec![now])),
            Subject::Service(service) => service.again(engine)?,
        };
        let Some(service) = service else {
            return Ok(None);
        };
        let mut deploys = Vec::new();
        for name in [&service.status.live_deploy, &service.status.latest_deploy] {
            deploys.extend(service.deploy(engine, name.as_deref())?);
        }
        Ok(Some(deploys))
    }

    /// Starts on the checkouts and failures that are new, and returns what they have logged so far.
    async fn take_in(&mut self) -> Result<Option<Vec<Line>>, Error> {
        let Some(deploys) = self.deploys()? else {
            return Ok(None);
        };
        let mut lines = Vec::new();
        for deploy in &deploys {
            lines.extend(self.attach(deploy).await?);
        }
        let stale = self
            .checkouts
            .len()
            .saturating_sub(deploys.len() + LINGERING);
        self.checkouts
            .drain(..stale)
            .for_each(|(_, stream)| stream.abort());
        lines.retain(|line| self.shows(line));
        let mut verdicts = Vec::new();
        for deploy in &deploys {
            if let Some(verdict) =
                Line::verdict(deploy).filter(|_| !self.explained.contains(deploy.name()))
            {
                if self.query.source == Some(Wanted::App) && deploy.status.artifact.is_none() {
                    lines.extend(last_output(&self.paas.machine, deploy, LogSource::Build).await?);
                }
                self.explained.insert(deploy.name().into());
                verdicts.push(verdict);
            }
        }
        lines.extend(verdicts);
        lines.sort_by_key(|line| line.time);
        Ok(Some(lines))
    }

    async fn attach(&mut self, deploy: &Deploy) -> Result<Vec<Line>, Error> {
        let only = (self.query.source == Some(Wanted::Build)).then_some(LogSource::Build);
        let Some(mut reader) = Reader::of(&self.paas.machine, deploy, only) else {
            return Ok(Vec::new());
        };
        if let Some(known) = self
            .checkouts
            .iter()
            .position(|(name, _)| *name == reader.checkout)
        {
            self.checkouts[known..].rotate_left(1);
            return Ok(Vec::new());
        }
        let lines = reader.read().await?;
        let (later, handle) = abortable(reader.follow());
        self.later.push(later);
        self.checkouts.push((reader.checkout, handle));
        Ok(lines)
    }

    fn shows(&self, line: &Line) -> bool {
        let is_own = match &self.subject {
            Subject::Service(_) => true,
            Subject::Deploy(deploy) => line.deploy == deploy.name(),
        };
        is_own && !(line.source == Source::Build && self.query.source == Some(Wanted::App))
    }
}
