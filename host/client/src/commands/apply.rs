use std::path::PathBuf;
use std::time::{Duration, Instant};

use serde_json::json;

use crate::api::{ApiPath, Client, Kinds};
use crate::blueprint::{self, Home};
use crate::error::Failures;
use crate::manifests::{self, Manifest, Stage};
use crate::readiness::wait_for;
use crate::render::{items, text};
use crate::selection::{Place, Target};
use crate::terminal::report;
use crate::{Error, duration};

#[derive(Debug, clap::Args)]
pub struct Apply {
    /// A YAML or JSON file, a folder of them, or - for stdin; may be repeated
    #[arg(short = 'f', long = "filename", value_name = "PATH", required_unless_present = "plan", num_args = 1..)]
    paths: Vec<PathBuf>,
    /// Also read the folders inside a folder
    #[arg(short = 'R', long)]
    recursive: bool,
    /// Do exactly what this plan showed, in one commit, or refuse if it is outdated
    #[arg(long, value_name = "ID")]
    plan: Option<String>,
    /// Wait until every object is ready
    #[arg(long)]
    wait: bool,
    /// How long to wait
    #[arg(long, default_value = "10m", value_parser = duration::parse, requires = "wait")]
    timeout: Duration,
    #[command(flatten)]
    home: Home,
    #[command(flatten)]
    place: Place,
}

impl Apply {
    pub async fn run(self) -> Result<(), Error> {
        if let Some(id) = &self.plan {
            return self.by_plan(id).await;
        }
        let batch = manifests::read_at(&self.paths, self.recursive, &self.home)?;
        let (client, mut kinds) = self.place.connect().await?;
        let namespace = self.place.namespace.as_deref();
        let mut faults = Failures::default();
        for manifest in &batch {
            faults.check(&manifest.origin, manifest.check(&kinds, &batch, namespace))?;
        }
        faults.finish()?;

        let (mut written, mut failures) = (Vec::new(), Failures::default());
        for stage in batch.chunk_by(|a, b| a.stage() == b.stage()) {
            for manifest in stage {
                let result = write(&client, &kinds, manifest, namespace).await;
                written.extend(
                    failures
                        .check(&manifest.origin, result)?
                        .map(|target| (manifest, target)),
                );
            }
            // A Definition adds a kind, and a Composition among the objects makes one reconciled.
            if stage[0].stage() == Stage::Definitions || self.wait {
                kinds = Kinds::fetch(&client).await?;
            }
        }

        for (manifest, target) in written
            .iter()
            .filter(|(manifest, _)| manifest.is_blueprint())
        {
            let content = text(&manifest.object["spec"]["content"]);
            let file = blueprint_file::File::read(content.as_bytes()).unwrap_or_default();
            blueprint::ask_for_secrets(&client, &target.namespace, &file).await;
        }

        let deadline = Instant::now() + self.timeout;
        for (manifest, mut target) in written.into_iter().filter(|_| self.wait) {
            target.kind = manifest.target(&kinds, namespace)?.kind;
            let result = wait_for(&client, &target, "Ready", deadline).await;
            if failures.check(&target.label(), result)?.is_some() && target.kind.reconciled {
                report(&format!("{} ready", target.label()));
            }
        }
        failures.finish()
    }

    async fn by_plan(&self, id: &str) -> Result<(), Error> {
        let (client, plans) = (
            Client::connect(&self.place.connection)?,
            ApiPath::global("plans"),
        );
        let before = Kinds::fetch(&client).await?;
        let applied = match self.paths.as_slice() {
            [] => {
                client
                    .post_once(&plans.join(id).join("apply"), &json!({}))
                    .await?
            }
            paths => {
                client
                    .post(
                        &plans.query("plan", id),
                        &super::plan::batch(paths, self.recursive, &self.home, &self.place)?,
                    )
                    .await?
            }
        };
        let (kinds, deadline, mut failures) = (
            Kinds::fetch(&client).await?,
            Instant::now() + self.timeout,
            Failures::default(),
        );
        for item in items(&applied.object["items"]) {
            let [resource, namespace, name, result] =
                ["resource", "namespace", "name", "result"].map(|field| text(&item[field]));
            let target = Target::new(
                kinds.find(&resource).or_else(|_| before.find(&resource))?,
                &namespace,
                &name,
            );
            report(&format!("{} {result}", target.label()));
            if self.wait && !result.starts_with("delet") {
                failures.check(
                    &target.label(),
                    wait_for(&client, &target, "Ready", deadline).await,
                )?;
            }
        }
        report(&format!("plan {id} applied"));
        failures.finish()
    }
}

async fn write(
    client: &Client,
    kinds: &Kinds,
    manifest: &Manifest,
    namespace: Option<&str>,
) -> Result<Target, Error> {
    let target = manifest.target(kinds, namespace)?;
    let mut object = manifest.object.clone();
    // The address says which namespace, and tools put one even on objects that have none.
    if let Some(metadata) = object["metadata"].as_object_mut() {
        metadata.remove("namespace");
    }
    let written = if target.name.is_empty() {
        client
            .post_once(&target.kind.path(Some(&target.namespace)), &object)
            .await?
    } else {
        if manifest.is_blueprint() {
            blueprint::rehearse(client, target.path(), &object).await?;
        }
        client.put(&target.path(), &object).await?
    };
    let target = Target::of(&target.kind, &written.object);
    report(&format!("{} {}", target.label(), written.result));
    Ok(target)
}
