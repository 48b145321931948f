//! How a Preview's Service differs from the one that it copies.

use paas_kinds::{API_VERSION, PreviewSpec, Previews};
use setpoint_sdk::prelude::*;

/// These are about the real Service's traffic and life, and not about what runs.
const LEFT_OUT: &[&str] = &[
    "autoDeploy",
    "autoscaling",
    "canary",
    "domains",
    "hooks",
    "previews",
    "suspended",
];

pub fn children(
    name: &str,
    base: &Object,
    settings: &Previews,
    preview: &PreviewSpec,
    commit: &Option<String>,
) -> Vec<Child> {
    let mut spec = Value::clone(&base.spec);
    without(&mut spec, LEFT_OUT);
    spec["replicas"] = settings.replicas.into();
    retarget(&mut spec["source"], preview, commit);
    withhold_secrets(&mut spec, settings);
    for (variable, value) in &settings.env {
        spec["env"][variable] = json!(value);
    }
    spec["env"]["IS_PULL_REQUEST"] = "true".into();

    let object = |kind: &str, spec: Value| {
        let metadata = json!({"name": name, "labels": {"setpoint/preview-of": preview.service}});
        json!({"apiVersion": API_VERSION, "kind": kind, "metadata": metadata, "spec": spec})
    };
    let mut children = Vec::new();
    // An empty disk of its own, which goes with the Preview.
    if let Some(disk) = spec.get_mut("disk") {
        let size = disk.get("size").cloned().unwrap_or("1Gi".into());
        *disk = json!({"name": name, "mountPath": disk["mountPath"]});
        let mut own = object("Disk", json!({"size": size}));
        own["metadata"]["annotations"] = json!({"setpoint/holds-state": "false"});
        children.push(Child::new("disk", own));
    }
    let disk = children.first().map(|disk| disk.name.clone());
    children.push(Child::new("copy", object("Service", spec)).after(disk));
    children
}

fn retarget(source: &mut Value, preview: &PreviewSpec, commit: &Option<String>) {
    without(source, &["commit", "paths"]);
    if let Some(image) = &preview.image {
        source["image"] = json!(image);
    }
    if let Some(commit) = commit {
        source["commit"] = json!(commit);
    }
    if let Some(hosted) = source
        .get_mut("hosted")
        .filter(|hosted| hosted.get("service").is_none())
    {
        hosted["service"] = json!(preview.service);
    }
    for kind in ["git", "hosted"] {
        if let Some(repository) = source.get_mut(kind) {
            without(repository, &["commit"]);
            if let Some(branch) = &preview.branch {
                repository["branch"] = json!(branch);
            }
        }
    }
}

fn withhold_secrets(spec: &mut Value, settings: &Previews) {
    let lists = |names: &[String], name: &Value| names.iter().any(|listed| name == listed);
    for field in ["env", "secretFiles"] {
        if let Some(Value::Object(values)) = spec.get_mut(field) {
            values.retain(|_, value| match value.get("secretRef") {
                Some(secret) => lists(&settings.secrets, &secret["name"]),
                // Another Service's variable may be one of its secrets.
                None => value["serviceRef"].get("envVar").is_none(),
            });
        }
    }
    if let Some(Value::Array(groups)) = spec.get_mut("envGroups") {
        groups.retain(|group| lists(&settings.env_groups, group));
    }
}

fn without(value: &mut Value, fields: &[&str]) {
    if let Value::Object(map) = value {
        map.retain(|field, _| !fields.contains(&field.as_str()));
    }
}
