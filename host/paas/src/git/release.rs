//! Makes a push real: its objects, its refs, and the Service or Deploy that it stands for. All of it, or none.

use std::fs::File;
use std::sync::Arc;

use paas_kinds::API_VERSION;
use serde_json::{Value, json};
use setpoint_engine::{Caller, Delete, Document, Edit, Write};
use setpoint_store::Entry;

use super::access::Visit;
use super::program::Git;
use super::repositories::Turn;
use super::request::{BRANCHES, NO_COMMIT, Push};
use crate::objects::{Changes, DEPLOYS, Deploy, SERVICES, Service};
use crate::{Error, Paas};

/// Of several branches in a first push, the one that deploys.
const USUAL_BRANCHES: [&str; 2] = ["main", "master"];

pub struct Released {
    /// The branch that deploys.
    pub branch: String,
    /// None when the push did not move that branch.
    pub deploy: Option<Deploy>,
    /// Why the branch does not deploy now.
    pub pause: Option<&'static str>,
}

struct Release<'a> {
    paas: &'a Paas,
    visit: &'a Visit,
    push: &'a Push,
    turn: Turn<'a>,
    git: Git,
}

pub async fn release(
    paas: &Paas,
    visit: &Visit,
    push: &Push,
    pack: File,
) -> Result<Released, Error> {
    push.check()?;
    let turn = paas.repositories.turn(&visit.service).await;
    let service = visit.may_push(&paas.engine)?;
    let git = match service
        .as_ref()
        .and_then(|service| paas.repositories.of(service))
    {
        Some(git) => git,
        None => turn.create().await?,
    };
    let release = Release {
        paas,
        visit,
        push,
        turn,
        git,
    };
    let outcome = release.run(service, pack).await;
    // Only litter is left if this fails, and the next push clears it.
    _ = release.git.drop_incoming().await;
    outcome
}

impl Release<'_> {
    async fn run(&self, service: Option<Service>, pack: File) -> Result<Released, Error> {
        let branch = self.deploying_branch(service.as_ref()).await?;
        let name = format!("{BRANCHES}{branch}");
        let update = self.push.updates.iter().find(|update| update.name == name);
        let commit = update.map(|update| update.new.as_str());
        if commit == Some(NO_COMMIT) {
            return Err(Error::Refused(format!(
                "{branch} is the branch that deploys: change spec.source.hosted.branch before deleting it"
            )));
        }
        // A push that only deletes is how room is made.
        if self.push.updates.iter().any(|it| it.new != NO_COMMIT) {
            let (namespace, bytes) = (self.visit.service.namespace(), pack.metadata()?.len());
            let _room = (self
                .paas
                .repositories
                .make_room(namespace, &self.git, bytes))
            .await?;
            self.git.receive(self.push, pack).await?;
        }
        let mut pause = service.as_ref().and_then(|service| match &service.spec {
            spec if spec.suspended => Some("the Service is suspended"),
            spec if !spec.auto_deploy => Some("autoDeploy is off"),
            _ => None,
        });
        if let Some((service, update)) = service.as_ref().zip(update)
            && !self
                .git
                .touches(update, &service.spec.template.source.pathspecs())
                .await
        {
            pause = pause.or(Some("it changes nothing in the Service's rootDir or paths"));
        }
        let deploy = match service {
            Some(service) => {
                self.deploy(&service, &branch, commit, pause.is_some())
                    .await?
            }
            None => Some(self.create_service(&branch).await?),
        };
        self.turn
            .flush(self.push.updates.iter().map(|update| update.name.as_str()))
            .await?;
        Ok(Released {
            branch,
            deploy,
            pause,
        })
    }

    /// The Service's branch, else the repository's default, which the first push chooses.
    async fn deploying_branch(&self, service: Option<&Service>) -> Result<String, Error> {
        if let Some(branch) =
            service.and_then(|service| service.spec.template.source.hosted.as_ref()?.branch.clone())
        {
            return Ok(branch);
        }
        if service.is_some_and(|service| self.paas.repositories.of(service).is_some()) {
            let head = self.git.run(&["symbolic-ref", "HEAD"]).await?;
            return Ok(head.trim_end().replacen(BRANCHES, "", 1));
        }
        let pushed: Vec<_> = self.push.branches().map(|(branch, _)| branch).collect();
        let usual = USUAL_BRANCHES
            .into_iter()
            .find(|usual| pushed.contains(usual));
        let branch = usual.or(pushed.first().copied()).map(String::from);
        branch.ok_or_else(|| Error::Refused("the first push needs a branch to deploy".into()))
    }

    /// The Deploy names its commit, so the refs can wait for its admission.
    async fn deploy(
        &self,
        service: &Service,
        branch: &str,
        commit: Option<&str>,
        is_paused: bool,
    ) -> Result<Option<Deploy>, Error> {
        let is_new = self.paas.repositories.of(service).is_none();
        if is_new || commit.is_some() {
            self.turn.set_default_branch(&self.git, branch).await?;
        }
        let refs = self.git.prepare(&self.push.updates).await?;
        let mut deploy = None;
        if let Some(commit) = commit.filter(|_| !is_paused) {
            let document = json!({
                "apiVersion": API_VERSION,
                "kind": "Deploy",
                "metadata": {"generateName": format!("{}-", service.name())},
                "spec": {"service": service.name(), "trigger": "push", "commit": commit},
            });
            match self.create(DEPLOYS, document).await {
                Ok(entry) => deploy = Some(Deploy::parse(entry)?),
                Err(error) => {
                    refs.abort().await;
                    return Err(error);
                }
            }
        }
        refs.commit().await?;
        if is_new {
            self.turn.give_to(service)?;
        }
        Ok(deploy)
    }

    /// A new Service deploys its branch at once, so the refs come first. Nobody can fetch them until
    /// the repository is the Service's, and a refusal leaves it to be removed.
    async fn create_service(&self, branch: &str) -> Result<Deploy, Error> {
        self.git.prepare(&self.push.updates).await?.commit().await?;
        self.turn.set_default_branch(&self.git, branch).await?;
        let document = json!({
            "apiVersion": API_VERSION,
            "kind": "Service",
            "metadata": {"name": self.visit.service.name()},
            "spec": {"source": {"hosted": {"branch": branch}}},
        });
        let service = Service::parse(self.create(SERVICES, document).await?)?;
        self.turn.give_to(&service)?;
        self.first_deploy(&service).await
    }

    /// Takes the Service back if its Deploy is not admitted.
    async fn first_deploy(&self, created: &Service) -> Result<Deploy, Error> {
        let engine = &self.paas.engine;
        let mut changes = Changes::of(engine, created.namespace(), created.name())?;
        loop {
            changes.next().await?;
            let gone = || Error::Refused("the Service was deleted meanwhile".into());
            let service = created.again(engine)?.ok_or_else(gone)?;
            if let Some(deploy) = service.deploy(engine, service.status.latest_deploy.as_deref())? {
                return Ok(deploy);
            }
            if let Some(refusal) = service.refusal() {
                let this_one = Delete {
                    uid: Some(service.uid().into()),
                    ..Delete::default()
                };
                engine
                    .delete(&Caller::system(), &service.entry.key, &this_one)
                    .await?;
                return Err(Error::Refused(refusal));
            }
        }
    }

    async fn create(&self, resource: &str, document: Value) -> Result<Arc<Entry>, Error> {
        let (engine, namespace) = (&self.paas.engine, self.visit.service.namespace());
        let kind = engine.catalog().kind(resource)?.clone();
        let write = Write::new(
            &kind,
            namespace,
            "",
            Edit::Create(Document::Value(document)),
        );
        Ok(engine.write(&self.visit.caller, write).await?.entry)
    }
}
