//! Hands a source to a Service, and finds the Deploy that runs it. The same source again makes no new one.

use std::path::Path;
use std::time::Duration;

use serde_json::{Value, json};
use setpoint_client::{ApiPath, Client, plain};
use setpoint_model::kinds::API_VERSION;

use super::git::{self, Scratch};
use super::source::Source;
use super::{snapshot, text};
use crate::Error;

/// Another push may come between reading the branch and moving it.
const PUSH_TRIES: u32 = 4;
const LISTING_TIME: Duration = Duration::from_secs(15);
pub const POLL: Duration = Duration::from_millis(20);

pub struct Service<'a> {
    pub client: &'a Client,
    pub namespace: &'a str,
    pub name: &'a str,
    /// Its caller tells of the Secrets that it waits for, once all has been handed over.
    pub may_wait: bool,
}

impl Service<'_> {
    /// The name of the Deploy to follow.
    pub async fn release(&self, source: &Source) -> Result<String, Error> {
        match source {
            Source::Folder(folder) => self.push(folder).await,
            Source::Git(url) => self.point_at(url).await,
        }
    }

    async fn push(&self, folder: &Path) -> Result<String, Error> {
        let scratch = Scratch::new()?;
        let hosted = || scratch.hosted(self.client, self.namespace, self.name);
        let mut tries = 0;
        let (mut branch, mut head) = self.hosted_head(&scratch).await?;
        loop {
            let commit = snapshot::commit(&scratch, folder, head.as_deref(), self.client.folder())?;
            if head.as_ref() == Some(&commit) {
                return self
                    .deploy_unless_running(
                        Some(&commit),
                        json!({"trigger": "push", "commit": commit}),
                    )
                    .await;
            }
            let refspec = format!("{commit}:{branch}");
            let pushed = git::output(hosted().args([
                "push",
                "-o",
                setpoint_paas::NO_WAIT,
                "origin",
                &refspec,
            ]))?;
            let said = git::remote_lines(&pushed);
            let deploy = said
                .iter()
                .find_map(|line| line.strip_prefix("Deploying ")?.split_once(" as "));
            if let Some((_, deploy)) = deploy {
                return Ok(deploy.into());
            }
            // The push went through without a Deploy: it changes none of the Service's files, or pushes do not deploy.
            if pushed.status.success() {
                let is_by_hand =
                    self.client.get(&self.path()).await?["spec"]["autoDeploy"] == false;
                let spec = json!({"trigger": "push", "commit": commit});
                return self
                    .deploy_unless_running(is_by_hand.then_some(&commit), spec)
                    .await;
            }
            let before = head;
            (branch, head) = self.hosted_head(&scratch).await?;
            tries += 1;
            if head == before || tries == PUSH_TRIES {
                return Err(git::complaint(&pushed));
            }
        }
    }

    /// The ref that deploys, and its commit, which is fetched so that the snapshot can follow on from it.
    pub async fn hosted_head(&self, scratch: &Scratch) -> Result<(String, Option<String>), Error> {
        let hosted = || scratch.hosted(self.client, self.namespace, self.name);
        let service = self.find(self.path()).await?.unwrap_or_default();
        let source = &service["spec"]["source"]["hosted"];
        let mut listing = String::new();
        if source.is_object() {
            // There is no repository before the first push. Any other fault shows in the push.
            listing =
                git::text(hosted().args(["ls-remote", "--symref", "origin"])).unwrap_or_default();
        }
        let default = listing
            .lines()
            .find_map(|line| line.strip_prefix("ref: ")?.strip_suffix("\tHEAD"));
        let branch = match source["branch"].as_str() {
            Some(branch) => format!("refs/heads/{branch}"),
            None => default.unwrap_or("refs/heads/main").into(),
        };
        if !listing.lines().any(|line| {
            line.split_once('\t')
                .is_some_and(|(_, name)| name == branch)
        }) {
            return Ok((branch, None));
        }
        git::text(hosted().args([
            "fetch",
            "--quiet",
            "--depth=1",
            "--no-tags",
            "origin",
            &branch,
        ]))?;
        let head = git::text(hosted().args(["rev-parse", "FETCH_HEAD"]))?;
        Ok((branch, Some(head)))
    }

    async fn point_at(&self, url: &str) -> Result<String, Error> {
        let mut source = json!({"git": {"url": url}});
        let Some(service) = self.find(self.path()).await? else {
            self.client
                .put(&self.path().join("spec"), &json!({"source": source}))
                .await?;
            return self.planned().await;
        };
        let old = &service["spec"]["source"];
        if old["git"]["url"] == url {
            let head = match old["git"]["commit"].as_str().or(old["commit"].as_str()) {
                Some(_) => None,
                None => remote_head(url, old["git"]["branch"].as_str()).await,
            };
            return self.deploy_unless_running(head.as_deref(), json!({})).await;
        }
        // A commit of the old repository means nothing in the new one.
        for field in ["hosted", "image", "commit"] {
            source[field] = Value::Null;
        }
        source["git"]["commit"] = Value::Null;
        // They are for the old server.
        source["credentials"] = Value::Null;
        if let Some(root) = old["hosted"].get("rootDir") {
            source["git"]["rootDir"] = root.clone();
        }
        self.client
            .patch(&self.path(), &json!({"spec": {"source": source}}))
            .await?;
        self.planned().await
    }

    /// The latest Deploy if it is live or on its way with this commit, and else a new one with this spec.
    async fn deploy_unless_running(
        &self,
        commit: Option<&str>,
        spec: Value,
    ) -> Result<String, Error> {
        let deploys = ApiPath::namespaced(self.namespace, "deploys");
        let latest = self.planned().await?;
        if let Some(deploy) = self.find(deploys.join(&latest)).await? {
            let status = &deploy["status"];
            let has_ended = matches!(text(&status["phase"]), "Failed" | "Canceled" | "Superseded");
            let is_other =
                commit.is_some_and(|commit| !commit.starts_with(text(&status["commit"])));
            let service = self.client.get(&self.path()).await?;
            let mut conditions = service["status"]["conditions"]
                .as_array()
                .into_iter()
                .flatten();
            let is_behind = conditions.any(|condition| condition["reason"] == "NotDeployed");
            if !has_ended && !is_other && !is_behind && deploy["spec"]["rollbackTo"].is_null() {
                eprintln!("Nothing has changed since {}.", plain(&latest));
                return Ok(latest);
            }
        }
        self.create_deploy(spec).await
    }

    /// For a Service of a shared repository. A Deploy of it that has no commit yet may have looked before the push.
    pub async fn run_commit(&self, commit: &str) -> Result<String, Error> {
        let spec = json!({"trigger": "blueprint", "commit": commit});
        let latest = ApiPath::namespaced(self.namespace, "deploys").join(&self.planned().await?);
        match self.find(latest).await?.unwrap_or_default()["status"]["commit"].is_string() {
            true => self.deploy_unless_running(Some(commit), spec).await,
            false => self.create_deploy(spec).await,
        }
    }

    async fn create_deploy(&self, mut spec: Value) -> Result<String, Error> {
        let deploys = ApiPath::namespaced(self.namespace, "deploys");
        spec["service"] = self.name.into();
        let metadata = json!({"generateName": format!("{}-", self.name)});
        let deploy = json!({"apiVersion": API_VERSION, "kind": "Deploy", "metadata": metadata, "spec": spec});
        let created = self.client.post_once(&deploys, &deploy).await?;
        Ok(text(&created.object["metadata"]["name"]).into())
    }

    /// The latest Deploy, once the Service's present spec has one.
    pub async fn planned(&self) -> Result<String, Error> {
        loop {
            let service = self.client.get(&self.path()).await?;
            let (generation, status) = (&service["metadata"]["generation"], &service["status"]);
            let mut conditions = status["conditions"].as_array().into_iter().flatten();
            let synced = conditions.find(|found| {
                found["type"] == "Synced" && found["observedGeneration"] == *generation
            });
            match (synced, status["latestDeploy"].as_str()) {
                (Some(synced), _)
                    if synced["status"] == "False"
                        && !(self.may_wait && synced["reason"] == "MissingReference") =>
                {
                    let why = text(&synced["message"]);
                    return Err(Error::Failed(plain(&format!(
                        "{} cannot be deployed: {why}",
                        self.name
                    ))));
                }
                _ if service["spec"]["suspended"] == true => {
                    let name = self.name;
                    return Err(Error::Failed(format!(
                        "{name} is suspended: `setpoint resume {name}` starts it"
                    )));
                }
                (Some(_), Some(latest)) => return Ok(latest.into()),
                _ => tokio::time::sleep(POLL).await,
            }
        }
    }

    pub fn path(&self) -> ApiPath {
        ApiPath::namespaced(self.namespace, "services").join(self.name)
    }

    async fn find(&self, path: ApiPath) -> Result<Option<Value>, Error> {
        match self.client.get(&path).await {
            Err(error) if error.is_not_found() => Ok(None),
            found => Ok(Some(found?)),
        }
    }
}

/// The server looks only every few seconds, and a commit made just now should be deployed now.
/// None if the repository cannot be read from here.
async fn remote_head(url: &str, branch: Option<&str>) -> Option<String> {
    let scratch = Scratch::new().ok()?;
    let wanted = branch.map_or("HEAD".into(), |branch| format!("refs/heads/{branch}"));
    let mut git = tokio::process::Command::from(scratch.git(&[("remote.origin.url", url.into())]));
    git.env("GIT_ALLOW_PROTOCOL", "https:http:git:file")
        .args(["ls-remote", "origin", &wanted]);
    let listing = tokio::time::timeout(LISTING_TIME, git.kill_on_drop(true).output())
        .await
        .ok()?
        .ok()?;
    let listing = String::from_utf8(listing.stdout).ok()?;
    let head = listing
        .lines()
        .find_map(|line| line.strip_suffix(&format!("\t{wanted}")));
    head.map(Into::into)
}
