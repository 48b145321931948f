use std::fs::File;
use std::path::{Path, PathBuf};

use serde_json::json;

use crate::Error;
use crate::api::{ApiPath, Client, Connection};
use crate::manifests::read_limited;
use crate::render::{items, text};
use crate::terminal::{note, report};

#[derive(Debug, clap::Args)]
pub struct Plugin {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    connection: Connection,
}

#[derive(Debug, clap::Subcommand)]
enum Action {
    /// Upload a component, and create or update the Plugin that names it
    Install {
        /// A WebAssembly component
        file: PathBuf,
        /// The Plugin's name [default: the file's, with dashes for underscores]
        #[arg(long)]
        name: Option<String>,
        /// A capability to grant, such as machine; may be repeated
        #[arg(long = "grant", value_name = "CAPABILITY", value_delimiter = ',')]
        grants: Vec<String>,
    },
}

impl Plugin {
    pub async fn run(self) -> Result<(), Error> {
        let Action::Install { file, name, grants } = self.action;
        let component = File::open(&file)
            .and_then(read_limited)
            .map_err(Error::file(&file))?;
        let name = name.unwrap_or_else(|| name_of(&file));
        let client = Client::connect(&self.connection)?;
        let blob = client.upload(component).await?;

        let asked: Vec<_> = items(&blob["capabilities"]).iter().map(text).collect();
        let wishes = if asked.is_empty() {
            "no capability".into()
        } else {
            asked.join(", ")
        };
        note(&format!(
            "{name} is a {} ({}), and asks for {wishes}.",
            text(&blob["world"]),
            text(&blob["digest"])
        ));
        for withheld in asked
            .iter()
            .filter(|capability| !grants.contains(capability))
        {
            note(&format!(
                "{withheld} is not granted: add `--grant {withheld}` if you trust this plugin with it."
            ));
        }

        let plugin = json!({
            "apiVersion": "setpoint/v1",
            "kind": "Plugin",
            "metadata": {"name": name},
            "spec": {"digest": blob["digest"], "grants": grants},
        });
        let written = client
            .put(&ApiPath::global("plugins").join(&name), &plugin)
            .await?;
        report(&format!("plugin/{name} {}", written.result));
        Ok(())
    }
}

/// Cargo writes the crate `max-replicas` as `max_replicas.wasm`, and names take no underscore.
fn name_of(file: &Path) -> String {
    file.file_stem()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase()
        .replace('_', "-")
}
