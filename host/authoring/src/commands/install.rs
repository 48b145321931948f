//! Installing and upgrading.

use serde_json::{Value, json};
use setpoint_client::{Client, Connection, items, note, report, text};
use setpoint_model::kinds::API_VERSION;

use crate::Error;
use crate::artifact::{Artifact, Source};
use crate::component::Component;
use crate::grants::{Applicant, Grants};
use crate::installed::{Changes, Installed, Key, PACKAGE, SOURCE, VERSION, package_of};
use crate::oci::{Reference, Transport};
use crate::package::Package;
use crate::project::Toolchain;

#[derive(Debug, clap::Args)]
pub struct Install {
    /// The folder of a plugin or a package, a component, or either in a registry
    #[arg(value_name = "DIR|FILE|oci://REF")]
    source: Source,
    /// The name of the Plugin or the package [default: its own]
    #[arg(long)]
    name: Option<String>,
    #[command(flatten)]
    grants: Grants,
    /// Show the effect on what exists, and install nothing
    #[arg(long)]
    plan: bool,
    /// Take over objects of the same names that belong to another package, or to none
    #[arg(long)]
    adopt: bool,
    #[command(flatten)]
    toolchain: Toolchain,
    #[command(flatten)]
    transport: Transport,
    #[command(flatten)]
    connection: Connection,
}

/// An installation in progress.
struct Installer<'a> {
    flags: &'a Install,
    client: Client,
    installed: Installed,
    pulled_from: Option<Reference>,
}

impl Install {
    pub async fn run(self) -> Result<(), Error> {
        // Before a build, which may be long.
        let client = Client::connect(&self.connection)?;
        let (artifact, pulled_from) =
            Artifact::of_source(&self.source, &self.toolchain, &self.transport).await?;
        if let Some(reference) = &pulled_from {
            note(&format!("Pulled {reference}."));
        }
        let installer = Installer {
            flags: &self,
            installed: Installed::fetch(&client).await?,
            client,
            pulled_from,
        };
        match artifact {
            Artifact::Component(mut component) => {
                component.name = self.name.clone().unwrap_or(component.name);
                installer.component(component).await
            }
            Artifact::Package(mut package) => {
                package.name = self.name.clone().unwrap_or(package.name);
                installer.package(package).await
            }
        }
    }
}

impl Installer<'_> {
    async fn component(&self, component: Component) -> Result<(), Error> {
        let key = Key::plugin(&component.name);
        self.check_owner(&key, None)?;
        let mut write = self.plugins(vec![component]).await?;
        self.mark(&mut write[0], None);
        if self.flags.plan {
            let delete = Vec::new();
            return Changes { write, delete }.show(&self.client).await;
        }
        let written = self.client.put(&key.path(), &write[0]).await?;
        report(&format!("{key} {}", written.result));
        Ok(())
    }

    async fn package(&self, mut package: Package) -> Result<(), Error> {
        let plugins = package.components.iter().map(|one| Key::plugin(&one.name));
        let keys: Vec<_> = plugins.chain(package.objects.keys().cloned()).collect();
        for key in &keys {
            self.check_owner(key, Some(&package.name))?;
        }
        let components = std::mem::take(&mut package.components);
        let mut write = self.plugins(components).await?;
        write.extend(package.objects.values().cloned());
        for object in &mut write {
            self.mark(object, Some(&package));
        }
        let before = self.installed.of_package(&package.name);
        let delete = before.filter(|key| !keys.contains(key)).cloned().collect();
        let changes = Changes { write, delete };
        if self.flags.plan {
            return changes.show(&self.client).await;
        }
        changes.commit(&self.client).await?;
        let Package { name, version, .. } = package;
        report(&format!("package {name} {version} installed"));
        Ok(())
    }

    /// By sharing a name, a package would otherwise replace a Policy or inherit a Plugin's grants.
    fn check_owner(&self, key: &Key, package: Option<&str>) -> Result<(), Error> {
        let owner = match self.installed.0.get(key).map(package_of) {
            Some(owner) if owner != package && !self.flags.adopt => owner,
            _ => return Ok(()),
        };
        let owner = owner.map_or("no package".into(), |name| format!("the package {name}"));
        Err(Error::Failed(format!(
            "{key} exists, and belongs to {owner}: use another name, or take it over with --adopt"
        )))
    }

    /// Uploads the components, says what each asks for, and returns their Plugins.
    async fn plugins(&self, components: Vec<Component>) -> Result<Vec<Value>, Error> {
        let texts = |list: &Value| items(list).iter().map(text).collect();
        let mut uploaded = Vec::new();
        for Component { name, bytes } in components {
            let blob = self.client.upload(bytes).await;
            let blob = blob.map_err(|error| Error::Failed(format!("{name}: {error}")))?;
            let new =
                json!({"apiVersion": API_VERSION, "kind": "Plugin", "metadata": {"name": name}});
            // With its resourceVersion, so that a grant revoked meanwhile is not written back.
            let old = self.installed.0.get(&Key::plugin(&name));
            let mut plugin = old.cloned().unwrap_or(new);
            plugin["spec"]["digest"] = blob["digest"].clone();
            let applicant = Applicant {
                name,
                asks: texts(&blob["capabilities"]),
                held: texts(&plugin["spec"]["grants"]),
            };
            let grants = self.flags.grants.of(&applicant);
            note(&introduction(&applicant, &blob, &grants));
            plugin["spec"]["grants"] = grants.into();
            uploaded.push((applicant, plugin));
        }
        let applicants: Vec<_> = uploaded.iter().map(|(applicant, _)| applicant).collect();
        self.flags.grants.check(&applicants)?;
        Ok(uploaded.into_iter().map(|(_, plugin)| plugin).collect())
    }

    /// Records where an object came from.
    fn mark(&self, object: &mut Value, package: Option<&Package>) {
        let source = self.pulled_from.as_ref().map(ToString::to_string);
        for (field, key, value) in [
            ("labels", PACKAGE, package.map(|one| &one.name)),
            ("annotations", VERSION, package.map(|one| &one.version)),
            ("annotations", SOURCE, source.as_ref()),
        ] {
            let map = &mut object["metadata"][field];
            match (value, map.as_object_mut()) {
                (Some(value), _) => map[key] = value.as_str().into(),
                (None, Some(map)) => _ = map.remove(key),
                (None, None) => {}
            }
        }
    }
}

fn introduction(plugin: &Applicant, blob: &Value, grants: &[String]) -> String {
    let (name, world, digest) = (&plugin.name, text(&blob["world"]), text(&blob["digest"]));
    let article = if world == "action" { "an" } else { "a" };
    let wishes = match (plugin.asks.join(", "), grants.join(", ")) {
        (asks, _) if asks.is_empty() => "no capability".into(),
        (asks, grants) if grants.is_empty() => format!("{asks}. It is granted nothing"),
        (asks, grants) => format!("{asks}. It is granted {grants}"),
    };
    format!("{name} is {article} {world} ({digest}), and asks for {wishes}.")
}
