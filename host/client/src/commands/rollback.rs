use serde_json::json;

use super::release::{await_live, create_deploy};
use crate::Error;
use crate::api::{ApiPath, Client};
use crate::selection::{One, Target};
use crate::terminal::{note, report};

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
    if client.get(&deploys.join(&to)).await?["spec"]["service"] != *name {
        return Err(Error::Failed(format!(
            "{to} is not a deploy of {label}: `setpoint get deploys` lists them"
        )));
    }
    let spec = json!({"trigger": "rollback", "rollbackTo": to});
    let deploy = create_deploy(client, &service.namespace, name, spec).await?;
    note(&format!("Rolling {name} back to {to}, as deploy {deploy}"));
    await_live(client, &service.namespace, &deploy).await?;
    report(&format!("{label} rolled back to {to}"));
    Ok(())
}
