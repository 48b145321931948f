//! What a server has of the kinds that packages hold.

use std::collections::BTreeMap;
use std::fmt;

use serde_json::{Value, json};
use setpoint_client::{ApiPath, Client, items, report, show_plan, text};
use setpoint_model::kinds::{API_VERSION, COMPOSITIONS, DEFINITIONS, PLUGINS, POLICIES};

use crate::Error;

/// The label that names an object's package.
pub const PACKAGE: &str = "setpoint/package";
/// The annotation with that package's version.
pub const VERSION: &str = "setpoint/package-version";
/// The annotation with the reference, by digest, that an object was pulled from.
pub const SOURCE: &str = "setpoint/source";

/// In the order of writing: each may name those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Plugin,
    Definition,
    Composition,
    Policy,
}

impl Kind {
    const ALL: [Self; 4] = [
        Self::Plugin,
        Self::Definition,
        Self::Composition,
        Self::Policy,
    ];

    fn name(self) -> String {
        format!("{self:?}")
    }

    fn resource(self) -> &'static str {
        match self {
            Self::Plugin => PLUGINS,
            Self::Definition => DEFINITIONS,
            Self::Composition => COMPOSITIONS,
            Self::Policy => POLICIES,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key {
    pub kind: Kind,
    pub name: String,
}

impl Key {
    pub fn of(object: &Value) -> Option<Self> {
        let mut kinds = Kind::ALL.into_iter();
        Some(Self {
            kind: kinds.find(|kind| object["kind"] == kind.name())?,
            name: object["metadata"]["name"].as_str()?.into(),
        })
    }

    pub fn plugin(name: &str) -> Self {
        Self {
            kind: Kind::Plugin,
            name: name.into(),
        }
    }

    pub fn path(&self) -> ApiPath {
        ApiPath::global(self.kind.resource()).join(&self.name)
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.kind.name().to_lowercase(), self.name)
    }
}

pub struct Installed(pub BTreeMap<Key, Value>);

impl Installed {
    pub async fn fetch(client: &Client) -> Result<Self, Error> {
        let mut all = BTreeMap::new();
        for kind in Kind::ALL {
            let list = client.get(&ApiPath::global(kind.resource())).await?;
            let objects = items(&list["items"]).iter();
            all.extend(objects.filter_map(|object| Some((Key::of(object)?, object.clone()))));
        }
        Ok(Self(all))
    }

    /// A package's objects, in the order to delete them.
    pub fn of_package<'a>(&'a self, package: &'a str) -> impl Iterator<Item = &'a Key> {
        let all = self.0.iter().rev();
        all.filter(move |(_, object)| package_of(object) == Some(package))
            .map(|(key, _)| key)
    }
}

pub fn package_of(object: &Value) -> Option<&str> {
    object["metadata"]["labels"][PACKAGE].as_str()
}

/// Writes and deletions that happen together or not at all.
#[derive(Default)]
pub struct Changes {
    pub write: Vec<Value>,
    pub delete: Vec<Key>,
}

impl Changes {
    /// Prints what they would do, to every object that they reach.
    pub async fn show(&self, client: &Client) -> Result<(), Error> {
        let plan = client.post(&ApiPath::global("plans"), &self.body()).await?;
        Ok(show_plan(&plan.object)?)
    }

    pub async fn commit(&self, client: &Client) -> Result<(), Error> {
        let path = ApiPath::global("plans").query("apply", true);
        let done = client.post(&path, &self.body()).await?;
        for item in items(&done.object["items"]) {
            let mut kinds = Kind::ALL.into_iter();
            if let Some(kind) = kinds.find(|kind| item["resource"] == kind.resource()) {
                let name = text(&item["name"]);
                report(&format!("{} {}", Key { kind, name }, text(&item["result"])));
            }
        }
        Ok(())
    }

    fn body(&self) -> Value {
        let address = |key: &Key| json!({"apiVersion": API_VERSION, "kind": key.kind.name(), "name": key.name});
        let delete: Vec<_> = self.delete.iter().map(address).collect();
        json!({"items": self.write, "delete": delete})
    }
}
