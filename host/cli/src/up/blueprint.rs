//! A source that has a render.yaml: all that it declares is deployed.

use std::io::ErrorKind;
use std::path::Path;
use std::time::Duration;

use blueprint_file::File;
use serde_json::Value;
use setpoint_client::blueprint::{self, FILE, Home};
use setpoint_client::{ApiPath, Client, plain};

use super::git::{self, Scratch};
use super::release::{POLL, Service};
use super::source::Source;
use super::text;
use crate::Error;

const FETCH_TIME: Duration = Duration::from_secs(60);

/// The Blueprint of the source, if it has a file.
pub async fn find(source: &Source, name: &str) -> Result<Option<(Value, File)>, Error> {
    let (bytes, repo) = match source {
        Source::Git(url) => (fetch(url).await, Some(url.clone())),
        Source::Folder(folder) => {
            match std::fs::File::open(folder.join(FILE)).and_then(setpoint_client::read_limited) {
                Err(error) if error.kind() == ErrorKind::NotFound => (None, None),
                read => (Some(read.map_err(Error::cannot("read render.yaml"))?), None),
            }
        }
    };
    let home = Home {
        repo,
        name: Some(name.into()),
        ..Home::default()
    };
    Ok(bytes
        .map(|bytes| home.blueprint(Path::new(FILE), FILE, &bytes))
        .transpose()?)
}

/// None also if the repository cannot be read from here.
async fn fetch(url: &str) -> Option<Vec<u8>> {
    let scratch = Scratch::new().ok()?;
    let origin = [
        ("remote.origin.url", url.into()),
        ("maintenance.auto", "false".into()),
    ];
    let mut fetch = tokio::process::Command::from(scratch.git(&origin));
    fetch.env("GIT_ALLOW_PROTOCOL", "https:http:git:file");
    fetch.args([
        "fetch",
        "--quiet",
        "--depth=1",
        "--no-tags",
        "--filter=blob:limit=1m",
        "origin",
        "HEAD",
    ]);
    tokio::time::timeout(FETCH_TIME, fetch.kill_on_drop(true).output())
        .await
        .ok()?
        .ok()?;
    let shown =
        git::output(
            scratch
                .git(&[])
                .args(["cat-file", "blob", &format!("FETCH_HEAD:{FILE}")]),
        )
        .ok()?;
    shown.status.success().then_some(shown.stdout)
}

pub async fn deploy(
    client: &Client,
    namespace: &str,
    source: &Source,
    object: &Value,
    file: &File,
) -> Result<(), Error> {
    let path = ApiPath::namespaced(namespace, "blueprints").join(text(&object["metadata"]["name"]));
    blueprint::rehearse(client, path.clone(), object).await?;
    client.put(&path, object).await?;
    await_sync(client, &path).await?;
    let mut services = Vec::new();
    for name in file.services.iter().map(|service| service.name.as_str()) {
        let service = Service {
            client,
            namespace,
            name,
            may_wait: true,
        };
        let spec = client.get(&service.path()).await?["spec"].take();
        if spec["suspended"] != true {
            services.push((service, spec));
        }
    }
    let is_host = |spec: &Value| {
        spec["source"]["hosted"].is_object() && spec["source"]["hosted"]["service"].is_null()
    };
    let mut pushed = None;
    if let (Source::Folder(_), Some((host, _))) =
        (source, services.iter().find(|it| is_host(&it.1)))
    {
        let deploy = host.release(source).await?;
        pushed = Some(deploy).zip(host.hosted_head(&Scratch::new()?).await?.1);
    }
    let mut deploys = Vec::new();
    for (service, spec) in &services {
        deploys.push(match (&pushed, spec["source"]["git"]["url"].as_str()) {
            (Some((deploy, _)), _) if is_host(spec) && spec["autoDeploy"] != false => {
                deploy.clone()
            }
            (Some((_, commit)), _) if spec["source"]["hosted"].is_object() => {
                service.run_commit(commit).await?
            }
            (_, Some(url)) => service.release(&Source::Git(url.into())).await?,
            _ => service.planned().await?,
        });
    }
    if !blueprint::ask_for_secrets(client, namespace, file).await {
        return Err(Error::Failed(
            "fill the Secrets above; the services then deploy by themselves".into(),
        ));
    }
    let mut urls = Vec::new();
    for deploy in deploys {
        await_start(
            client,
            ApiPath::namespaced(namespace, "deploys").join(&deploy),
        )
        .await?;
        urls.extend(super::await_live(client, namespace, &deploy).await?);
    }
    if let Some(first) = urls.first() {
        super::explain_trust(client, first);
    }
    // The last line is the file's first site.
    urls.iter().rev().for_each(|url| println!("{url}"));
    Ok(())
}

async fn await_sync(client: &Client, path: &ApiPath) -> Result<(), Error> {
    loop {
        let blueprint = client.get(path).await?;
        let mut conditions = blueprint["status"]["conditions"]
            .as_array()
            .into_iter()
            .flatten();
        let is_current = |it: &&Value| {
            it["type"] == "Synced"
                && it["observedGeneration"] == blueprint["metadata"]["generation"]
        };
        match conditions
            .find(is_current)
            .map(|synced| text(&synced["message"]))
        {
            Some(why) if paas_kinds::is_refusal(why) => return Err(Error::Failed(plain(why))),
            Some(_) => return Ok(()),
            None => tokio::time::sleep(POLL).await,
        }
    }
}

/// Fails where it waits for something that the file does not declare.
async fn await_start(client: &Client, deploy: ApiPath) -> Result<(), Error> {
    loop {
        let status = client.get(&deploy).await?["status"].take();
        let why = text(&status["message"]);
        if text(&status["reason"]).starts_with("Missing") && !why.contains("until it is deployed") {
            return Err(Error::Failed(plain(why)));
        }
        if !matches!(text(&status["phase"]), "" | "Queued") {
            return Ok(());
        }
        tokio::time::sleep(POLL).await;
    }
}
