//! From a Service's PUT to its first answer, a crash to its status, and a rollback.

use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::Result;
use crate::http::{Connection, Endpoint};
use crate::process::{Process, arguments, free_ports, output};
use crate::report::{Report, Side};
use crate::run::Run;
use crate::setpoint::Setpoint;
use crate::timing::{Samples, in_time, millis, retry};
use crate::watch::Watch;

const SERVICES: &str = "/api/v1/namespaces/default/services";
pub const GREETING: &str = "Hello from Setpoint";

pub async fn measure(run: &Run, report: &mut Report) -> Result {
    let (server, folder) = (Setpoint::start(run).await?, run.folder()?);
    let page = std::fs::read_to_string("examples/static/index.html")?;
    let site = repository(folder.path(), "static")?;
    let hello = repository(folder.path(), "hello")?;
    let mut samples: [Samples; 6] = Default::default();
    // Round 0 loads the plugins, and does not count.
    for round in 0..=run.size(10, 1) {
        let service = Service::new(&server, format!("site-{round}"), &site);
        let site_live = service.deploy(json!({}), 201, &page).await?;
        service.delete().await?;

        let own_start = own_start(folder.path()).await?;
        let service = Service::new(&server, format!("hello-{round}"), &hello);
        let app_live = service.deploy(json!({}), 201, GREETING).await?;
        let crash = service.crash().await?;
        service
            .deploy(json!({"GREETING": "Next"}), 200, "Next")
            .await?;
        let rollback = service.roll_back(GREETING).await?;
        service.delete().await?;

        if round > 0 {
            let times = [
                site_live,
                app_live.saturating_sub(own_start),
                crash,
                rollback,
                rollback.saturating_sub(own_start),
                own_start,
            ];
            samples
                .iter_mut()
                .zip(times)
                .for_each(|(samples, time)| samples.push(time));
        }
    }
    let rows = [
        ("PUT to first 200, static site", Some(300.0)),
        ("PUT to first 200, Node, less its own start", Some(300.0)),
        ("kill -9 to Ready=False", Some(50.0)),
        ("Rollback to first 200, Node", None),
        (
            "Rollback to first 200, Node, less its own start",
            Some(300.0),
        ),
        ("Node's own start", None),
    ];
    for ((name, limit), mut samples) in rows.into_iter().zip(samples) {
        for (which, time) in [("median", samples.median()), ("worst", samples.worst())] {
            let figure = report.add(
                Side::Setpoint,
                &format!("{name}, {which}"),
                millis(time),
                "ms",
            );
            if let Some(limit) = limit {
                figure.at_most(limit);
            }
        }
    }
    Ok(())
}

/// Commits one of `examples`, and returns the repository's URL.
pub fn repository(folder: &Path, example: &str) -> Result<String> {
    let files = Path::new("examples").join(example).canonicalize()?;
    commit(&files, &folder.join(example))
}

pub fn commit(files: &Path, repository: &Path) -> Result<String> {
    for arguments in [
        "init --quiet --initial-branch=main",
        "add .",
        "commit --quiet --message=Start",
    ] {
        output(
            Command::new("git")
                .current_dir(files)
                .args([
                    "-c",
                    "user.name=Bench",
                    "-c",
                    "user.email=bench@example.com",
                ])
                .args(arguments.split(' '))
                .envs([("GIT_DIR", repository), ("GIT_WORK_TREE", files)])
                .env("GIT_CONFIG_GLOBAL", "/dev/null"),
        )?;
    }
    Ok(format!("file://{}", repository.display()))
}

pub async fn own_start(folder: &Path) -> Result<Duration> {
    let ([port], started) = (free_ports()?, Instant::now());
    let mut node = Command::new("node");
    node.arg("examples/hello/server.js")
        .env("PORT", port.to_string())
        .env_remove("GREETING");
    let mut app = Process::start(&mut node, folder.join("node.log"))?;
    Ok(app
        .during(first_answer(&Endpoint::plain(port), GREETING))
        .await?
        - started)
}

/// When it first answers 200 with this text.
pub async fn first_answer(site: &Endpoint, text: &str) -> Result<Instant> {
    let mut kept: Option<Connection> = None;
    retry(&site.host, async || {
        let mut connection = match kept.take() {
            Some(connection) => connection,
            None => site.connect().await?,
        };
        let head = connection.start("GET", "/", b"").await?;
        connection.finish(&head).await?;
        let body = String::from_utf8_lossy(&kept.insert(connection).body);
        if head.status == 200 && body.trim() == text.trim() {
            return Ok(Instant::now());
        }
        Err(format!("it answers {}: {body}", head.status).into())
    })
    .await
}

fn readiness(service: &Value) -> Option<&str> {
    let conditions = service["status"]["conditions"].as_array()?;
    conditions
        .iter()
        .find(|condition| condition["type"] == "Ready")?["status"]
        .as_str()
}

struct Service<'a> {
    server: &'a Setpoint,
    name: String,
    path: String,
    repository: &'a str,
    site: Endpoint,
}

impl<'a> Service<'a> {
    fn new(server: &'a Setpoint, name: String, repository: &'a str) -> Self {
        let mut site = server.gateway.clone();
        site.host = format!("{name}.default.localhost");
        Self {
            server,
            path: format!("{SERVICES}/{name}"),
            name,
            repository,
            site,
        }
    }

    async fn deploy(&self, env: Value, status: u16, text: &str) -> Result<Duration> {
        let service = json!({
            "apiVersion": "setpoint/v1",
            "kind": "Service",
            "metadata": {"name": self.name},
            "spec": {"source": {"git": {"url": self.repository, "branch": "main"}}, "env": env},
        });
        self.release("PUT", &self.path, &service, status, text)
            .await
    }

    async fn roll_back(&self, text: &str) -> Result<Duration> {
        let target = &self.ready().await?["status"]["rollbackTarget"];
        let deploy = json!({
            "apiVersion": "setpoint/v1",
            "kind": "Deploy",
            "metadata": {"generateName": format!("{}-", self.name)},
            "spec": {"service": self.name, "trigger": "rollback", "rollbackTo": target},
        });
        self.release(
            "POST",
            "/api/v1/namespaces/default/deploys",
            &deploy,
            201,
            text,
        )
        .await
    }

    /// The time from the write until the gateway answers with `text`.
    async fn release(
        &self,
        method: &str,
        path: &str,
        object: &Value,
        status: u16,
        text: &str,
    ) -> Result<Duration> {
        let (mut connection, body) = (self.server.api.connect().await?, object.to_string());
        let started = Instant::now();
        in_time(path, connection.call(method, path, body.as_bytes(), status)).await?;
        let (answered, _) = tokio::try_join!(first_answer(&self.site, text), self.ready())?;
        Ok(answered - started)
    }

    async fn ready(&self) -> Result<Value> {
        let service = self
            .server
            .api
            .get(&format!("{}?wait=Ready&timeout=150s", self.path))
            .await?;
        match readiness(&service) {
            Some("True") => Ok(service),
            _ => Err(format!("{} is not ready: {}", self.name, service["status"]).into()),
        }
    }

    /// The time from killing the app until a watch says so. Returns once the app is back.
    async fn crash(&self) -> Result<Duration> {
        let mut apps = self.server.pids()?;
        apps.retain(|pid| arguments(*pid)[0].ends_with("node"));
        let [app] = apps[..] else {
            return Err(format!("{} Node processes run, not one", apps.len()).into());
        };
        let path = format!("{SERVICES}?watch=true&name={}", self.name);
        let mut watch = Watch::open(&self.server.api, &path).await?;
        let mut until = async |status: &str| -> Result<Instant> {
            loop {
                let event = watch.next().await?;
                if readiness(&serde_json::from_str(&event.text)?) == Some(status) {
                    return Ok(event.seen);
                }
            }
        };
        in_time("Ready=True", until("True")).await?;
        let started = Instant::now();
        kill_process(Pid::from_raw(app.try_into()?).ok_or("pid 0")?, Signal::KILL)?;
        let seen = in_time("Ready=False", until("False")).await?;
        in_time("the app to come back", until("True")).await?;
        Ok(seen - started)
    }

    async fn delete(self) -> Result {
        let path = format!("{}?wait=Deleted&timeout=60s", self.path);
        self.server.api.once("DELETE", &path, b"", 200).await?;
        self.server
            .api
            .once("GET", &self.path, b"", 404)
            .await
            .map(drop)
    }
}
