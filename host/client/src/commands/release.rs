//! The commands that steer a Service's Deploys.

use serde_json::{Value, json};

use crate::api::{ApiPath, Client};
use crate::render::text;
use crate::selection::{Place, split};
use crate::terminal::{note, one_line, report};
use crate::{Error, follow_deploy};

/// The arguments of a command that acts on one Service, or one of its Deploys.
#[derive(Debug, clap::Args)]
pub struct Subject {
    /// A name, which may follow its kind
    #[arg(value_name = "[KIND] NAME", required = true, num_args = 1..=2)]
    words: Vec<String>,
    #[command(flatten)]
    place: Place,
}

#[derive(Debug, clap::Args)]
pub struct Deploy {
    #[command(flatten)]
    service: Subject,
    /// The commit [default: the source's, or the head of its branch]
    #[arg(long)]
    commit: Option<String>,
    /// Run the live artifact with the service's present settings
    #[arg(long, conflicts_with = "commit")]
    skip_build: bool,
    /// Empty the service's build cache first
    #[arg(long, conflicts_with = "skip_build")]
    clear_cache: bool,
}

impl Deploy {
    pub async fn run(self) -> Result<(), Error> {
        let mut spec = json!({"skipBuild": self.skip_build, "clearCache": self.clear_cache});
        if let Some(commit) = self.commit {
            spec["commit"] = commit.into();
        }
        self.service.release(spec, "deployed").await
    }
}

impl Subject {
    pub async fn restart(self) -> Result<(), Error> {
        self.release(json!({"trigger": "restart"}), "restarted")
            .await
    }

    pub async fn suspend(self) -> Result<(), Error> {
        self.change(json!({"suspended": true}), "suspended").await
    }

    pub async fn resume(self) -> Result<(), Error> {
        self.change(json!({"suspended": null}), "resumed").await
    }

    pub async fn promote(self) -> Result<(), Error> {
        let (client, name) = self.connect().await?;
        let service = client.get(&self.path("services").join(name)).await?;
        let canary = service["status"]["canaryDeploy"].as_str();
        let canary = canary
            .ok_or_else(|| Error::Failed(format!("service/{name} has no canary to promote")))?;
        self.change(json!({"canary": {"promote": canary}}), "promoted")
            .await
    }

    /// Takes a Deploy's name, or a Service's for its latest Deploy.
    pub async fn cancel(self) -> Result<(), Error> {
        let (kind, name) = self.parse()?;
        let (client, kinds) = self.place.connect().await?;
        let kind = kind.map(|kind| kinds.find(kind)).transpose()?;
        if kind.is_some_and(|kind| !kind.is("Service") && !kind.is("Deploy")) {
            return Err(Error::Usage("name a service or a deploy".into()));
        }
        let deploy = match kind {
            Some(kind) if kind.is("Deploy") => name.into(),
            _ => match client.get(&self.path("services").join(name)).await {
                Err(error) if error.is_not_found() && kind.is_none() => name.into(),
                service => service?["status"]["latestDeploy"]
                    .as_str()
                    .map(String::from)
                    .ok_or_else(|| Error::Failed(format!("service/{name} has no deploy")))?,
            },
        };
        let path = self.path("deploys").join(&deploy).join("cancel");
        let answer = client.post(&path, &json!({})).await?.object;
        let outcome = match answer["status"]["phase"].as_str() {
            Some("Canceled") => "canceled",
            _ => "is being canceled",
        };
        report(&format!("deploy/{deploy} {outcome}"));
        Ok(())
    }

    async fn release(&self, spec: Value, done: &str) -> Result<(), Error> {
        let (client, name) = self.connect().await?;
        let deploy = create_deploy(&client, self.place.namespace(), name, spec).await?;
        note(&format!("Deploying {name} as {deploy}"));
        await_live(&client, self.place.namespace(), &deploy).await?;
        report(&format!("service/{name} {done}"));
        Ok(())
    }

    async fn change(&self, spec: Value, done: &str) -> Result<(), Error> {
        let (client, name) = self.connect().await?;
        let path = self.path("services").join(name);
        let path = path.query("wait", "Ready").query("timeout", "280s");
        let service = client.patch(&path, &json!({"spec": spec})).await?.object;
        let mut conditions = service["status"]["conditions"]
            .as_array()
            .into_iter()
            .flatten();
        let ready = conditions.find(|condition| condition["type"] == "Ready");
        if let Some(ready) = ready.filter(|ready| ready["status"] != "True") {
            let why = one_line(&text(&ready["message"]));
            return Err(Error::Failed(format!(
                "service/{name} is {done}, but not ready: {why}"
            )));
        }
        report(&format!("service/{name} {done}"));
        Ok(())
    }

    async fn connect(&self) -> Result<(Client, &str), Error> {
        let (kind, name) = self.parse()?;
        let (client, kinds) = self.place.connect().await?;
        match kind {
            Some(kind) if !kinds.find(kind)?.is("Service") => {
                Err(Error::Usage("name a service".into()))
            }
            _ => Ok((client, name)),
        }
    }

    fn parse(&self) -> Result<(Option<&str>, &str), Error> {
        match split(&self.words)?[..] {
            [(name, None)] => Ok((None, name)),
            [(kind, Some(name))] => Ok((Some(kind), name)),
            _ => Err(Error::Usage(
                "name one service, as NAME or `service NAME`".into(),
            )),
        }
    }

    fn path(&self, resource: &str) -> ApiPath {
        ApiPath::namespaced(self.place.namespace(), resource)
    }
}

/// Returns the new Deploy's name.
pub(super) async fn create_deploy(
    client: &Client,
    namespace: &str,
    service: &str,
    mut spec: Value,
) -> Result<String, Error> {
    spec["service"] = service.into();
    let deploy = json!({
        "apiVersion": "setpoint/v1",
        "kind": "Deploy",
        "metadata": {"generateName": format!("{service}-")},
        "spec": spec,
    });
    let deploys = ApiPath::namespaced(namespace, "deploys");
    Ok(text(
        &client.post_once(&deploys, &deploy).await?.object["metadata"]["name"],
    ))
}

/// Shows a Deploy's progress, and fails unless it comes to take traffic.
pub(super) async fn await_live(
    client: &Client,
    namespace: &str,
    deploy: &str,
) -> Result<(), Error> {
    let outcome = follow_deploy(client, namespace, deploy).await?;
    if outcome.live {
        return Ok(());
    }
    let why = outcome
        .message
        .unwrap_or_else(|| format!("`setpoint describe deploy {deploy}` says why"));
    Err(Error::Failed(format!("{deploy} did not go live: {why}")))
}
