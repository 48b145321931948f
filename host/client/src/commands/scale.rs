use serde_json::json;

use crate::Error;
use crate::selection::One;
use crate::terminal::report;

#[derive(Debug, clap::Args)]
pub struct Scale {
    #[command(flatten)]
    object: One,
    /// How many to run
    #[arg(long, value_name = "COUNT")]
    replicas: u32,
}

impl Scale {
    pub async fn run(self) -> Result<(), Error> {
        let (client, target) = self.object.connect().await?;
        let scale = json!({
            "apiVersion": "setpoint/v1",
            "kind": "Scale",
            "metadata": {"name": target.name},
            "spec": {"replicas": self.replicas},
        });
        client.put(&target.path().join("scale"), &scale).await?;
        report(&format!("{} scaled", target.label()));
        Ok(())
    }
}
