//! `GET .../logs` of a Service or a Deploy.

use std::collections::HashSet;

use axum::Extension;
use axum::extract::Path;
use axum::response::Response;
use setpoint_api::{Authenticated, Params, Problem};
use setpoint_engine::Caller;
use setpoint_machine::protocol::LogSource;
use setpoint_model::ObjectKey;
use setpoint_model::kinds::Verb;

use super::Reader;
use super::params::LogParams;
use crate::lines::{Line, Source, cursor_at};
use crate::objects::{Changes, DEPLOYS, Deploy, SERVICES, Service};
use crate::streaming::Outlet;
use crate::{Error, Paas};

pub async fn of_service(
    Extension(paas): Extension<Paas>,
    Authenticated(caller): Authenticated,
    Path((namespace, name)): Path<(String, String)>,
    Params(params): Params<LogParams>,
) -> Result<Response, Problem> {
    let key = ObjectKey::new(SERVICES, &namespace, &name);
    let service = Service::parse(paas.engine.get(&caller, &key)?)?;
    let log = Log::open(paas, service, None, &params).await?;
    Ok(log.answer(caller, key).await?)
}

pub async fn of_deploy(
    Extension(paas): Extension<Paas>,
    Authenticated(caller): Authenticated,
    Path((namespace, name)): Path<(String, String)>,
    Params(params): Params<LogParams>,
) -> Result<Response, Problem> {
    let key = ObjectKey::new(DEPLOYS, &namespace, &name);
    let deploy = Deploy::parse(paas.engine.get(&caller, &key)?)?;
    let Some(service) = deploy.service(&paas.engine)? else {
        return Ok(Outlet::ndjson().1);
    };
    let log = Log::open(paas, service, Some(deploy), &params).await?;
    Ok(log.answer(caller, key).await?)
}

struct Log {
    paas: Paas,
    service: Service,
    /// When the log is of this alone.
    deploy: Option<Deploy>,
    reader: Reader,
    follows: bool,
    /// How many lines may still be sent.
    left: usize,
    /// Failures after this cursor are told among the lines, unless the query is a search or a page.
    explains_after: Option<u64>,
    explained: HashSet<String>,
    /// The cursor of the last line that was sent.
    sent: u64,
}

impl Log {
    async fn open(
        paas: Paas,
        service: Service,
        deploy: Option<Deploy>,
        params: &LogParams,
    ) -> Result<Self, Error> {
        let query = params.query()?;
        let mut reader = Reader::new(&paas.machine, query.of(vec![service.uid().into()])?);
        if let Some(deploy) = &deploy {
            if !query.deploys.is_empty() {
                let message = "deploy: this is one Deploy's log already";
                return Err(Error::Unreadable(message.into()));
            }
            reader.narrow_to(deploy);
        }
        if let Some(count) = params.tail {
            reader.skip_to_last(count).await?;
        }
        let explains = query.sources()?.contains(&Source::Platform)
            && query.texts.is_empty()
            && query.check_followable().is_ok();
        Ok(Self {
            paas,
            service,
            deploy,
            follows: params.follow,
            left: query.limit.unwrap_or(usize::MAX),
            explains_after: explains.then_some(reader.query.after),
            explained: HashSet::new(),
            sent: reader.query.after,
            reader,
        })
    }

    async fn answer(mut self, caller: Caller, key: ObjectKey) -> Result<Response, Error> {
        let engine = self.paas.engine.clone();
        let mut changes = Changes::of(&engine, key.namespace(), self.service.name())?;
        // Read before the answer begins, so that a silent machine is an error and not an empty log.
        let mut failure = self.new_failure().await?.unwrap_or_default();
        let (mut lines, mut more) = self.page().await?;
        let (outlet, response) = Outlet::ndjson();
        tokio::spawn(async move {
            let work = async {
                loop {
                    self.send(&outlet, std::mem::take(&mut lines), &mut failure, more)
                        .await;
                    if !self.follows {
                        if !more || self.left == 0 {
                            return Ok(());
                        }
                        (lines, more) = self.page().await?;
                        continue;
                    }
                    if more && let Ok(page) = self.page().await {
                        (lines, more) = page;
                        continue;
                    }
                    more = tokio::select! {
                        next = self.reader.next() => {
                            lines = next;
                            !failure.is_empty()
                        }
                        changed = changes.next() => {
                            changed?;
                            match self.new_failure().await {
                                Ok(Some(told)) => failure.extend(told),
                                Ok(None) => return Ok(()),
                                // It is asked again at the next change or bookmark.
                                Err(Error::Machine(_)) => {}
                                Err(error) => return Err(error),
                            }
                            !failure.is_empty()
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

    async fn page(&mut self) -> Result<(Vec<Line>, bool), Error> {
        self.reader.query.limit = Some(self.left);
        self.reader.page().await
    }

    /// Sends the lines, and a failure where it belongs among them or after the last.
    async fn send(
        &mut self,
        outlet: &Outlet,
        lines: Vec<Line>,
        failure: &mut Vec<Line>,
        more: bool,
    ) {
        self.left -= lines.len();
        let mut chunk = Vec::new();
        let mut add = |line: &Line| {
            _ = serde_json::to_writer(&mut chunk, line);
            chunk.push(b'\n');
        };
        for line in lines.iter().map(Some).chain([None]) {
            let is_due = |verdict: &Line| line.map_or(!more, |line| line.time > verdict.time);
            if failure.last().is_some_and(is_due) {
                // Their cursors must not lead a reader back to lines that it has had.
                for mut told in failure.drain(..) {
                    self.sent = self.sent.max(cursor_at(told.time));
                    told.cursor = self.sent.to_string();
                    add(&told);
                }
            }
            if let Some(line) = line {
                self.sent = self.sent.max(cursor_at(line.time));
                add(line);
            }
        }
        if !chunk.is_empty() {
            outlet.send(chunk).await;
        }
    }

    /// What explains a failure of the latest Deploy that has not been told. None once the subject is gone.
    async fn new_failure(&mut self) -> Result<Option<Vec<Line>>, Error> {
        let engine = &self.paas.engine;
        let latest = match (self.service.again(engine)?, &self.deploy) {
            (None, _) => return Ok(None),
            (Some(now), None) => now.deploy(engine, now.status.latest_deploy.as_deref())?,
            (Some(_), Some(deploy)) => match deploy.again(engine)? {
                None => return Ok(None),
                now => now,
            },
        };
        let (query, mut lines) = (&self.reader.query, Vec::new());
        if let Some(deploy) = latest
            && let Some(verdict) = deploy.verdict()
            && (self.explains_after).is_some_and(|after| cursor_at(verdict.time) > after)
            && (query.releases.is_empty() || query.releases.contains(&verdict.deploy))
            && !self.explained.contains(deploy.uid())
        {
            if !query.sources.contains(&LogSource::Build) && deploy.status.artifact.is_none() {
                lines = self.reader.last_output(&deploy, LogSource::Build).await?;
            }
            lines.push(verdict);
            self.explained.insert(deploy.uid().into());
        }
        Ok(Some(lines))
    }
}
