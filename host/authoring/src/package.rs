//! A package: components, and the Definitions, Compositions and Policies that use them.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;
use setpoint_client::{read_limited, read_manifests};
use setpoint_model::is_dns_label;
use setpoint_model::kinds::API_VERSION;

use crate::Error;
use crate::component::Component;
use crate::installed::{Key, Kind};
use crate::project::{Project, Toolchain};

const FILE: &str = "package.yaml";
pub const MAX_COMPONENTS: usize = 64;

/// A folder's `package.yaml`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Contents {
    name: String,
    version: String,
    /// From each Plugin's name to a component, or to a folder that builds one.
    #[serde(default)]
    plugins: BTreeMap<String, PathBuf>,
    /// Files of objects, and folders of such files.
    #[serde(default)]
    manifests: Vec<PathBuf>,
}

impl Contents {
    /// `None` unless `path` is a package's folder.
    pub fn find(path: &Path) -> Result<Option<Self>, Error> {
        let file = path.join(FILE);
        if !file.is_file() {
            return Ok(None);
        }
        let bytes = File::open(&file)
            .and_then(read_limited)
            .map_err(Error::cannot("read", &file))?;
        let faulty = |cause: String| Error::Failed(format!("{}: {cause}", file.display()));
        let value =
            setpoint_documents::from_yaml(&bytes).map_err(|error| faulty(error.to_string()))?;
        let mut contents: Self =
            serde_path_to_error::deserialize(value).map_err(|error| faulty(error.to_string()))?;
        for inside in contents.plugins.values_mut().chain(&mut contents.manifests) {
            *inside = path.join(&*inside);
        }
        Ok(Some(contents))
    }

    /// The folders that its components are built from.
    pub fn projects(&self) -> Result<Vec<Project>, Error> {
        let folders = self.plugins.values().filter(|path| path.is_dir());
        folders.map(|folder| Project::open(folder)).collect()
    }

    pub fn build(self, toolchain: &Toolchain) -> Result<Package, Error> {
        let mut objects = Vec::new();
        if !self.manifests.is_empty() {
            let manifests = read_manifests(&self.manifests, true)?;
            objects.extend(manifests.into_iter().map(|manifest| manifest.object));
        }
        let mut components = Vec::new();
        for (name, path) in self.plugins {
            let bytes = Project::component(&path, toolchain)?.bytes;
            components.push(Component { name, bytes });
        }
        Package::new(self.name, self.version, components, objects)
    }
}

pub struct Package {
    pub name: String,
    pub version: String,
    pub components: Vec<Component>,
    /// In the order to write them.
    pub objects: BTreeMap<Key, Value>,
}

impl Package {
    /// A stranger's package is installed with an administrator's token, so it may hold only what
    /// extends the platform: no role, token or workload, and no Plugin with grants of its own choosing.
    pub fn new(
        name: String,
        version: String,
        components: Vec<Component>,
        objects: Vec<Value>,
    ) -> Result<Self, Error> {
        let refuse = |fault: String| Err(Error::Failed(format!("package {name:?}: {fault}")));
        if !is_dns_label(&name) {
            return refuse("a name is up to 63 lower-case letters, digits and dashes".into());
        }
        if !(1..=64).contains(&version.len()) || !version.bytes().all(|c| c.is_ascii_graphic()) {
            return refuse("a version is one word of up to 64 characters, such as 1.2.0".into());
        }
        if components.is_empty() && objects.is_empty() {
            return refuse("it is empty: list its `plugins` and `manifests`".into());
        }
        let names: BTreeSet<_> = components.iter().map(|one| &one.name).collect();
        if names.len() < components.len() || names.len() > MAX_COMPONENTS {
            return refuse(format!(
                "it may have up to {MAX_COMPONENTS} plugins, each with a name of its own"
            ));
        }
        let mut keyed = BTreeMap::new();
        for object in objects {
            let key = Key::of(&object)
                .filter(|key| object["apiVersion"] == API_VERSION && key.kind != Kind::Plugin);
            let Some(key) = key else {
                return refuse(format!(
                    "it holds the {} {}, and a package's manifests are only Definitions, Compositions and Policies, each with a name: apply the rest with `setpoint apply`",
                    object["kind"].as_str().unwrap_or("object"),
                    object["metadata"]["name"]
                ));
            };
            let is_map =
                |field| matches!(object["metadata"][field], Value::Null | Value::Object(_));
            if !is_map("labels") || !is_map("annotations") {
                return refuse(format!("the labels and annotations of {key} must be maps"));
            }
            if keyed.insert(key.clone(), object).is_some() {
                return refuse(format!("it holds {key} twice"));
            }
        }
        Ok(Self {
            name,
            version,
            components,
            objects: keyed,
        })
    }
}
