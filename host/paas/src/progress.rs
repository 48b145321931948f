//! A Deploy from its start to its end: phases, the build's log and the outcome.

use axum::Extension;
use axum::extract::Path;
use axum::response::Response;
use futures::stream::{self, BoxStream, StreamExt};
use paas_kinds::Phase;
use serde::Serialize;
use setpoint_api::{Authenticated, Problem};
use setpoint_machine::protocol::{LogLine, LogSource};
use setpoint_model::ObjectKey;
use setpoint_model::kinds::Verb;

use crate::lines::{Line, Reader, last_output};
use crate::objects::{Changes, DEPLOYS, Deploy, Service};
use crate::streaming::Outlet;
use crate::{Error, Paas};

/// A Deploy can stay where it is for long for these reasons, so its phase gives them.
const HOLDS: [&str; 2] = ["MissingSecret", "Unobserved"];

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Step {
    Log(Line),
    Phase(String),
    Done {
        live: bool,
        url: Option<String>,
        message: String,
    },
}

pub async fn get(
    Extension(paas): Extension<Paas>,
    Authenticated(caller): Authenticated,
    Path((namespace, name)): Path<(String, String)>,
) -> Result<Response, Problem> {
    let key = ObjectKey::new(DEPLOYS, &namespace, &name);
    let deploy = Deploy::parse(paas.engine.get(&caller, &key)?)?;
    let mut progress = Progress::of(&paas, deploy)?;
    let (outlet, response) = Outlet::ndjson();
    tokio::spawn(async move {
        let work = async {
            while let Some(steps) = progress.next().await? {
                for step in &steps {
                    outlet.send_json(step).await;
                }
            }
            Ok(())
        };
        _ = outlet
            .attend(&paas.engine, (&caller, Verb::Get, &key), work)
            .await;
    });
    Ok(response)
}

pub struct Progress {
    paas: Paas,
    deploy: Deploy,
    changes: Changes,
    /// The last one that was told.
    phase: String,
    build: Option<Reader>,
    later: BoxStream<'static, LogLine>,
    is_over: bool,
}

impl Progress {
    pub fn of(paas: &Paas, deploy: Deploy) -> Result<Self, Error> {
        Ok(Self {
            changes: Changes::of(&paas.engine, deploy.namespace(), &deploy.spec.service)?,
            paas: paas.clone(),
            deploy,
            phase: String::new(),
            build: None,
            later: stream::pending().boxed(),
            is_over: false,
        })
    }

    /// None after [`Step::Done`].
    pub async fn next(&mut self) -> Result<Option<Vec<Step>>, Error> {
        if self.is_over {
            return Ok(None);
        }
        let steps = tokio::select! {
            Some(line) = self.later.next() => {
                self.build.iter_mut().map(|build| Step::Log(build.pass(line.clone()))).collect()
            }
            changed = self.changes.next() => {
                changed?;
                self.look().await?
            }
        };
        self.is_over = matches!(steps.last(), Some(Step::Done { .. }));
        Ok(Some(steps))
    }

    async fn look(&mut self) -> Result<Vec<Step>, Error> {
        let engine = &self.paas.engine;
        let (Some(deploy), Some(service)) =
            (self.deploy.again(engine)?, self.deploy.service(engine)?)
        else {
            return Ok(vec![failure(format!("{} was deleted", self.deploy.name()))]);
        };
        self.deploy = deploy;
        let mut steps = Vec::new();
        if self.build.is_none() && self.deploy.spec.rollback_to.is_none() {
            self.build = Reader::of(&self.paas.machine, &self.deploy, Some(LogSource::Build));
            if let Some(build) = &self.build {
                self.later = build.follow();
                self.enter(format!("{:?}", Phase::Building), &mut steps);
            }
        }
        let status = &self.deploy.status;
        let phase = match status.phase {
            phase if HOLDS.contains(&status.reason.as_str()) && phase.is_unfinished() => {
                format!("{phase:?}: {}", status.message)
            }
            phase => format!("{phase:?}"),
        };
        let outcome = self.outcome(&service);
        if phase != self.phase || outcome.is_some() {
            steps.extend(self.lines_so_far().await.into_iter().map(Step::Log));
            self.enter(phase, &mut steps);
        }
        steps.extend(outcome);
        Ok(steps)
    }

    fn enter(&mut self, phase: String, steps: &mut Vec<Step>) {
        if self.phase != phase {
            self.phase.clone_from(&phase);
            steps.push(Step::Phase(phase));
        }
    }

    /// What belongs before the present phase. A silent machine costs the lines, but not the outcome.
    async fn lines_so_far(&mut self) -> Vec<Line> {
        let mut lines = Vec::new();
        if let Some(build) = &mut self.build {
            lines.extend(build.read().await.unwrap_or_default());
            self.later = build.follow();
        }
        if self.deploy.status.phase == Phase::Failed && self.phase != format!("{:?}", Phase::Failed)
        {
            let output = last_output(&self.paas.machine, &self.deploy, LogSource::App).await;
            lines.extend(output.unwrap_or_default());
        }
        lines
    }

    fn outcome(&self, service: &Service) -> Option<Step> {
        let (name, status) = (self.deploy.name(), &self.deploy.status);
        let live = service.status.live_deploy.as_deref();
        let serves = match live {
            Some(live) => format!("{live} still serves"),
            None => "nothing serves yet".into(),
        };
        match status.phase {
            // The Service's status may be stored a moment after its Deploy's.
            Phase::Live if live == Some(name) => Some(Step::Done {
                live: true,
                url: service.status.url.clone(),
                message: status.message.clone(),
            }),
            Phase::Failed => Some(failure(format!("{}; {serves}", status.message))),
            Phase::Superseded | Phase::Canceled => Some(failure(status.message.clone())),
            _ => service
                .refusal()
                .map(|why| failure(format!("{why}; {serves}"))),
        }
    }
}

fn failure(message: String) -> Step {
    Step::Done {
        live: false,
        url: None,
        message,
    }
}
