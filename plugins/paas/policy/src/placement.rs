//! What cannot hold on a cluster, and who may use one.

use paas_kinds::{API_VERSION, Hosting, whereabouts};
use setpoint_sdk::prelude::*;

const CLUSTER: &str = "placement/cluster";
const DISK: &str = "placement/disk";

pub fn check(service: &Object) -> Vec<Violation> {
    let spec = &service.spec;
    if spec["placement"].is_null() {
        return Vec::new();
    }
    let is_named = spec["type"] == "web" || spec["type"] == "private";
    let rules = [
        (
            spec["autoscaling"].is_object(),
            "spec.autoscaling",
            "the load of instances on a cluster is not measured; set replicas, or remove placement",
        ),
        (
            spec["scaleToZero"].is_object(),
            "spec.scaleToZero",
            "the gateway cannot wake an instance on a cluster; remove this, or placement",
        ),
        (
            spec["env"]["PORT"].is_object(),
            "spec.env.PORT",
            "a cluster must be told the port; give a number",
        ),
        (
            is_named && (service.metadata.name).starts_with(|first: char| first.is_ascii_digit()),
            "metadata.name",
            "on a cluster, a name that is connected to starts with a letter; choose another",
        ),
    ];
    let broken = rules.into_iter().filter(|(broken, ..)| *broken);
    broken
        .map(|(_, path, message)| Violation::new(path, message))
        .collect()
}

/// For a Service that has passed its other checks.
pub fn review_service(request: &Review<crate::Settings>) -> Verdict {
    let spec = &request.object.spec;
    let is_new = |field: &str, inner: &str| {
        (request.old_object.as_ref()).is_none_or(|old| old.spec[field][inner] != spec[field][inner])
    };
    let (cluster, moves) = (
        spec["placement"]["cluster"].as_str(),
        is_new("placement", "cluster"),
    );
    let disk = spec["disk"]["name"].as_str();
    let disk = disk.filter(|_| moves || is_new("disk", "name"));
    let wanted = [
        (CLUSTER, "Cluster", cluster.filter(|_| moves)),
        (DISK, "Disk", disk),
    ];
    let unknown = wanted.into_iter().filter_map(|(key, kind, name)| {
        let name = name.filter(|_| !request.required.contains_key(key))?;
        Some(Requirement::named(key, API_VERSION, kind, name))
    });
    let unknown = Vec::from_iter(unknown);
    if !unknown.is_empty() {
        return Verdict::require(unknown);
    }
    if let Some(why) = cluster.filter(|_| moves).and_then(|it| closed(request, it)) {
        return Verdict::deny("spec.placement.cluster", why);
    }
    match disk.zip(found(request, DISK)) {
        Some((name, stored)) if stored.spec["cluster"].as_str() != cluster => {
            let place = whereabouts(stored.spec["cluster"].as_str());
            let message = format!(
                "the Disk {name} is {place}, and its files cannot follow a move; keep the Service there, or name another disk, which starts empty"
            );
            Verdict::deny("spec.placement", message)
        }
        _ => Verdict::allow(),
    }
}

pub fn review_disk(request: &Review<crate::Settings>) -> Verdict {
    let cluster = request.object.spec["cluster"].as_str();
    let why = match (&request.old_object, cluster) {
        (Some(old), _) if old.spec["cluster"].as_str() != cluster => {
            let place = whereabouts(old.spec["cluster"].as_str());
            Some(format!(
                "its files are {place} and cannot move; create another Disk"
            ))
        }
        (None, Some(name)) if !request.required.contains_key(CLUSTER) => {
            return Verdict::require([Requirement::named(CLUSTER, API_VERSION, "Cluster", name)]);
        }
        (None, Some(name)) => closed(request, name),
        _ => None,
    };
    Verdict::from_iter(why.map(|why| Violation::new("spec.cluster", why)))
}

fn found<'a>(request: &'a Review<crate::Settings>, key: &str) -> Option<&'a Object> {
    request.required.get(key)?.first()
}

fn closed(request: &Review<crate::Settings>, cluster: &str) -> Option<String> {
    let spec = found(request, CLUSTER).map(|it| &*it.spec);
    Hosting::of(cluster, spec, &request.object.metadata.namespace).err()
}
