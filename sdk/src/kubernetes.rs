//! The `kubernetes` capability: the objects of the clusters that an administrator onboarded.
//!
//! A driver asks for the capability by calling any of these functions, which work only in Wasm.
//! What it reads costs the cluster no request, and wakes its object when that changes.

use serde_json::{Map, Value};

use crate::bindings::kubernetes as host;
pub use crate::bindings::kubernetes::{
    Collection, Desired, Output, Piece, UrlPart, apply, copy_log, delete, logs, secret_value,
    version,
};
use crate::{Change, Failure};

/// The annotation in which [`apply`] puts the uid of the object being driven.
pub const OWNER: &str = "setpoint/owner";

/// An object in a cluster.
#[derive(Clone, Debug)]
pub struct Remote {
    /// Without `managedFields` and `resourceVersion`. A Secret's values are masked.
    pub object: Value,
    /// It has the mark of the object being driven.
    pub owned: bool,
}

impl Collection {
    /// The namespace is empty for a kind that has none, and to [`select`] from all.
    pub fn new(cluster: &str, api_version: &str, kind: &str, namespace: &str) -> Self {
        Self {
            cluster: cluster.into(),
            api_version: api_version.into(),
            kind: kind.into(),
            namespace: namespace.into(),
        }
    }
}

impl Desired {
    /// With no secret values, and no leave to take over an object that exists.
    pub fn new(cluster: &str, manifest: &Value) -> Self {
        Self {
            cluster: cluster.into(),
            manifest: manifest.to_string(),
            secret_data: Vec::new(),
            take_over: false,
        }
    }
}

fn read(remote: host::Remote) -> Result<Remote, Failure> {
    Ok(Remote {
        object: serde_json::from_str(&remote.object)?,
        owned: remote.owned,
    })
}

/// The object of this name, whoever made it.
pub fn get(among: &Collection, name: &str) -> Result<Option<Remote>, Failure> {
    host::get(among, name)?.map(read).transpose()
}

/// Those that have all of the labels. Any object with the first one wakes the driven object, so put the rarest first.
pub fn select(among: &Collection, labels: &[(&str, &str)]) -> Result<Vec<Remote>, Failure> {
    let labels = labels
        .iter()
        .map(|&(key, value)| (key.into(), value.into()));
    let found = host::select(among, &Vec::from_iter(labels))?;
    found.into_iter().map(read).collect()
}

/// The fields that [`apply`] would change, by the cluster's own dry run. An absent object has none.
pub fn drift(desired: &Desired) -> Result<Vec<Change>, Failure> {
    let mut changes = Vec::new();
    if let Some((now, then)) = host::preview(desired)? {
        let (now, then) = (serde_json::from_str(&now)?, serde_json::from_str(&then)?);
        compare("", &now, &then, &mut changes);
    }
    Ok(changes)
}

fn compare(path: &str, now: &Value, then: &Value, changes: &mut Vec<Change>) {
    fn fields<'a>(
        value: &'a Value,
        none: &'a Map<String, Value>,
    ) -> Option<&'a Map<String, Value>> {
        value.as_object().or(value.is_null().then_some(none))
    }
    if now == then || matches!(path, "status" | "metadata.generation") {
        return;
    }
    let (none, before) = (Map::new(), changes.len());
    if let Some((old, new)) = fields(now, &none).zip(fields(then, &none)) {
        for name in (old.keys()).chain(new.keys().filter(|name| !old.contains_key(*name))) {
            let place = if path.is_empty() {
                name.clone()
            } else {
                format!("{path}.{name}")
            };
            compare(&place, &now[name], &then[name], changes);
        }
    } else if let Some((old, new)) = now.as_array().zip(then.as_array())
        && old.len() == new.len()
    {
        for (index, (old, new)) in old.iter().zip(new).enumerate() {
            compare(&format!("{path}[{index}]"), old, new, changes);
        }
    }
    if changes.len() == before && !matches!(path, "" | "metadata") {
        changes.extend(Change::between(path, now, then));
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_difference_is_named_by_its_deepest_field() {
        let now = json!({"metadata": {"generation": 1}, "spec": {"ports": [{"port": 1}], "old": 1}, "status": {}});
        let then =
            json!({"metadata": {"generation": 2}, "spec": {"ports": [{"port": 2}], "empty": {}}});
        let mut changes = Vec::new();
        compare("", &now, &then, &mut changes);
        let mut paths = Vec::from_iter(changes.iter().map(|change| change.path.as_str()));
        paths.sort();
        assert_eq!(paths, ["spec.empty", "spec.old", "spec.ports[0].port"]);
    }
}
