//! Removing a package or a plugin.

use setpoint_client::{Client, Connection};

use crate::Error;
use crate::installed::{Changes, Installed, Key, package_of};

#[derive(Debug, clap::Args)]
pub struct Uninstall {
    /// A package, or else a plugin
    name: String,
    /// Show what would change, and change nothing
    #[arg(long)]
    plan: bool,
    #[command(flatten)]
    connection: Connection,
}

impl Uninstall {
    pub async fn run(self) -> Result<(), Error> {
        let client = Client::connect(&self.connection)?;
        let installed = Installed::fetch(&client).await?;
        let mut changes = Changes::default();
        changes
            .delete
            .extend(installed.of_package(&self.name).cloned());
        if changes.delete.is_empty() {
            changes.delete.push(lone_plugin(&installed, &self.name)?);
        }
        if self.plan {
            changes.show(&client).await
        } else {
            changes.commit(&client).await
        }
    }
}

fn lone_plugin(installed: &Installed, name: &str) -> Result<Key, Error> {
    let key = Key::plugin(name);
    match installed.0.get(&key).map(package_of) {
        Some(None) => Ok(key),
        Some(Some(package)) => Err(Error::Failed(format!(
            "{key} is part of the package {package}: uninstall that, or install a version without it"
        ))),
        None => Err(Error::Failed(format!(
            "no package or plugin {name:?} is installed: `setpoint plugin list` shows them"
        ))),
    }
}
