use serde_json::json;

use crate::api::{ApiPath, Client};
use crate::render::text;
use crate::selection::{One, Target};
use crate::terminal::{note, report};
use crate::{Error, follow_deploy};

#[derive(Debug, clap::Args)]
pub struct Rollback {
    #[command(flatten)]
    object: One,
    /// A service's deploy, or another object's revision [default: the previous one]
    #[arg(long, value_name = "DEPLOY|REVISION")]
    to: Option<String>,
}

impl Rollback {
    pub async fn run(self) -> Result<(), Error> {
        let (client, target) = self.object.connect().await?;
        if target.kind.is("Service") {
            return redeploy(&client, &target, self.to).await;
        }
        let body = match self.to {
            None => json!({}),
            Some(revision) if revision.parse::<u64>().is_ok() => json!({"revision": revision}),
            Some(_) => {
                return Err(Error::Usage(format!(
                    "--to takes a revision: `setpoint history {}` lists them",
                    target.label()
                )));
            }
        };
        let written = client
            .post_once(&target.path().join("rollback"), &body)
            .await?;
        let outcome = if written.result == "unchanged" {
            "unchanged"
        } else {
            "rolled back"
        };
        report(&format!("{} {outcome}", target.label()));
        Ok(())
    }
}

/// Releases an earlier deploy's artifact again, as a new deploy.
async fn redeploy(client: &Client, service: &Target, to: Option<String>) -> Result<(), Error> {
    let (name, label) = (&service.name, service.label());
    let deploys = ApiPath::namespaced(&service.namespace, "deploys");
    let object = client.get(&service.path()).await?;
    let previous = object["status"]["rollbackTarget"]
        .as_str()
        .map(String::from);
    let to = to
        .or(previous)
        .ok_or_else(|| Error::Failed(format!("{label} has no earlier deploy to return to")))?;
    // A slip of the keyboard should not leave a failed deploy in the service's history.
    if client.get(&deploys.clone().join(&to)).await?["spec"]["service"] != *name {
        return Err(Error::Failed(format!(
            "{to} is not a deploy of {label}: `setpoint get deploys` lists them"
        )));
    }
    let deploy = json!({
        "apiVersion": "setpoint/v1",
        "kind": "Deploy",
        "metadata": {"generateName": format!("{name}-")},
        "spec": {"service": name, "trigger": "rollback", "rollbackTo": to},
    });
    let deploy = text(&client.post_once(&deploys, &deploy).await?.object["metadata"]["name"]);
    note(&format!("Rolling {name} back to {to}, as deploy {deploy}"));
    let outcome = follow_deploy(client, &service.namespace, &deploy).await?;
    if !outcome.live {
        let why = outcome
            .message
            .unwrap_or_else(|| format!("`setpoint describe deploy {deploy}` says why"));
        return Err(Error::Failed(format!(
            "the rollback did not go live: {why}"
        )));
    }
    report(&format!("{label} rolled back to {to}"));
    Ok(())
}
