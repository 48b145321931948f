use std::fs::File;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::Error;
use crate::api::{ApiPath, Client};
use crate::manifests::read_limited;
use crate::selection::Place;
use crate::terminal::report;

#[derive(Debug, clap::Args)]
pub struct Guard {
    #[command(subcommand)]
    action: Action,
}

#[derive(Debug, clap::Subcommand)]
enum Action {
    /// Upload a policy component, and create the Guard that runs it or give it this version
    Install {
        /// A WebAssembly component of the policy world
        file: PathBuf,
        /// The Guard's name
        #[arg(long)]
        name: String,
        /// A kind to judge; may be repeated [default: as before, or all]
        #[arg(long = "kind", value_name = "KIND", value_delimiter = ',')]
        kinds: Vec<String>,
        /// The component's settings [default: as before, or none]
        #[arg(long, value_name = "JSON", value_parser = |text: &str| serde_json::from_str::<Value>(text))]
        settings: Option<Value>,
        #[command(flatten)]
        place: Place,
    },
}

impl Guard {
    pub async fn run(self) -> Result<(), Error> {
        let Action::Install {
            file,
            name,
            kinds,
            settings,
            place,
        } = self.action;
        let component = File::open(&file)
            .and_then(read_limited)
            .map_err(Error::file(&file))?;
        let client = Client::connect(&place.connection)?;
        let blobs = ApiPath::namespaced(place.namespace(), "blobs");
        let blob = client.upload_to(&blobs, component).await?;

        let path = ApiPath::namespaced(place.namespace(), "guards").join(&name);
        let mut spec = match client.get(&path).await {
            Err(error) if error.is_not_found() => json!({}),
            stored => stored?["spec"].take(),
        };
        if let Some(fields) = spec.as_object_mut() {
            fields.remove("pluginRef");
        }
        spec["digest"] = blob["digest"].clone();
        if !kinds.is_empty() {
            spec["match"]["kinds"] = json!(kinds);
        }
        if let Some(settings) = settings {
            spec["settings"] = settings;
        }
        let written = client.put(&path.join("spec"), &spec).await?;
        report(&format!("guard/{name} {}", written.result));
        Ok(())
    }
}
