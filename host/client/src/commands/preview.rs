use std::time::{Duration, Instant};

use paas_kinds::{API_VERSION, branch_preview};
use serde_json::json;

use crate::Error;
use crate::api::{ApiPath, Client};
use crate::readiness::wait_for;
use crate::render::text;
use crate::selection::{Place, Target};
use crate::terminal::{note, report};

const PATIENCE: Duration = Duration::from_secs(3600);

#[derive(Debug, clap::Args)]
#[command(group = clap::ArgGroup::new("what").required(true))]
pub struct Preview {
    /// With --branch or --image, a service. With --approve, a preview
    name: String,
    /// Run a copy of the service from this branch
    #[arg(long, group = "what")]
    branch: Option<String>,
    /// Run a copy of the service from this image
    #[arg(long, group = "what")]
    image: Option<String>,
    /// Let this commit of a fork's pull request run
    #[arg(long, group = "what", value_name = "COMMIT")]
    approve: Option<String>,
    #[command(flatten)]
    place: Place,
}

impl Preview {
    pub async fn run(self) -> Result<(), Error> {
        let (client, kinds) = self.place.connect().await?;
        let previews = ApiPath::namespaced(self.place.namespace(), "previews");
        let tagged = self.image.as_ref().and_then(|it| it.rsplit('/').next());
        let name = match self.branch.as_deref().or(tagged) {
            Some(branch) => branch_preview(&self.name, branch),
            None => self.name.clone(),
        };
        let path = previews.join(&name);
        match &self.approve {
            Some(commit) => approve(&client, &path, commit).await?,
            None => {
                let spec =
                    json!({"service": self.name, "branch": self.branch, "image": self.image});
                client.put(&path.clone().join("spec"), &spec).await?;
            }
        }
        note(&format!(
            "Deploying {name}: `setpoint logs service {name} -f` shows how it goes"
        ));
        let target = Target::new(
            kinds.exactly(API_VERSION, "Preview")?,
            self.place.namespace(),
            &name,
        );
        wait_for(&client, &target, "Ready", Instant::now() + PATIENCE).await?;
        let preview = client.get(&path).await?;
        report(preview["status"]["url"].as_str().unwrap_or(&name));
        Ok(())
    }
}

/// The approver names what they read, since the fork may have pushed again meanwhile.
async fn approve(client: &Client, path: &ApiPath, commit: &str) -> Result<(), Error> {
    let newest = text(&client.get(path).await?["spec"]["commit"]);
    if commit.len() < 12 || !newest.starts_with(commit) {
        return Err(Error::Failed(format!(
            "the pull request is at {newest}: read that commit, and give at least 12 of its digits"
        )));
    }
    client
        .patch(path, &json!({"spec": {"approvedCommit": newest}}))
        .await
        .map(drop)
}
