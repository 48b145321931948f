//! Listing what is installed.

use std::collections::BTreeMap;

use serde_json::Value;
use setpoint_client::{Client, Connection, Table, items, print, text};

use crate::Error;
use crate::installed::{Installed, Kind, SOURCE, VERSION, package_of};

/// `sha256:` and twelve digits.
const SHORT_DIGEST: usize = 19;

#[derive(Debug, clap::Args)]
pub struct List {
    #[command(flatten)]
    connection: Connection,
}

impl List {
    pub async fn run(self) -> Result<(), Error> {
        let Installed(all) = Installed::fetch(&Client::connect(&self.connection)?).await?;
        let mut plugins = Table::new(&["PLUGIN", "PACKAGE", "DIGEST", "GRANTS"]);
        let mut members = BTreeMap::<_, Vec<&Value>>::new();
        for (key, object) in &all {
            let (package, spec) = (package_of(object), &object["spec"]);
            if let Some(package) = package {
                members.entry(package).or_default().push(object);
            }
            if key.kind == Kind::Plugin {
                let grants: Vec<_> = items(&spec["grants"]).iter().map(text).collect();
                plugins.push([
                    key.name.clone(),
                    package.unwrap_or_default().into(),
                    text(&spec["digest"]).chars().take(SHORT_DIGEST).collect(),
                    grants.join(" "),
                ]);
            }
        }
        print(&plugins.take())?;
        if members.is_empty() {
            return Ok(());
        }
        let mut packages = Table::new(&["PACKAGE", "VERSION", "OBJECTS", "SOURCE"]);
        for (name, objects) in members {
            let noted = |key| text(&objects[0]["metadata"]["annotations"][key]);
            let count = objects.len().to_string();
            packages.push([name.into(), noted(VERSION), count, noted(SOURCE)]);
        }
        Ok(print(&format!("\n{}", packages.take()))?)
    }
}
