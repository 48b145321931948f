//! Which remote object is meant. As text it is the external id, which has no version: all of them are one object.

use std::fmt;

use setpoint_sdk::kubernetes::Collection;
use setpoint_sdk::prelude::*;

#[derive(PartialEq)]
pub struct Address {
    pub cluster: String,
    group: String,
    kind: String,
    pub namespace: String,
    pub name: String,
}

impl Address {
    pub fn of(cluster: &str, manifest: &Value) -> Self {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let api_version = text(&manifest["apiVersion"]);
        Self {
            cluster: cluster.into(),
            group: api_version.split_once('/').unwrap_or_default().0.into(),
            kind: text(&manifest["kind"]),
            namespace: text(&manifest["metadata"]["namespace"]),
            name: text(&manifest["metadata"]["name"]),
        }
    }

    pub fn parse(id: &str) -> Result<Self, Failure> {
        match Vec::from_iter(id.split('/'))[..] {
            [cluster, group, kind, namespace, name] => Ok(Self {
                cluster: cluster.into(),
                group: group.into(),
                kind: kind.into(),
                namespace: namespace.into(),
                name: name.into(),
            }),
            _ => Err(Failure::new(
                "Invalid",
                format!("the external id {id:?} must be CLUSTER/GROUP/KIND/NAMESPACE/NAME"),
            )),
        }
    }

    /// At the manifest's version if that is of the same kind, and otherwise at the one that the cluster prefers.
    pub fn collection(&self, manifest: &Value) -> Collection {
        let other = Self::of(&self.cluster, manifest);
        let api_version = match manifest["apiVersion"].as_str() {
            Some(given) if (&other.group, &other.kind) == (&self.group, &self.kind) => given.into(),
            _ if self.group.is_empty() => "v1".into(),
            _ => format!("{}/", self.group),
        };
        Collection::new(&self.cluster, &api_version, &self.kind, &self.namespace)
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let parts = [
            &self.cluster,
            &self.group,
            &self.kind,
            &self.namespace,
            &self.name,
        ];
        f.write_str(&parts.map(String::as_str).join("/"))
    }
}
