//! Whether a remote object does its job, by what its controller says of it.

use std::collections::BTreeMap;

use setpoint_sdk::prelude::*;

pub fn condition<'a>(object: &'a Value, name: &str) -> Option<&'a Value> {
    let mut all = object["status"]["conditions"].as_array()?.iter();
    all.find(|condition| condition["type"] == name)
}

/// `Ready`, and then `Stalled` if it cannot come true.
pub fn of(object: &Value, ready_when: Option<&BTreeMap<String, Value>>) -> Vec<Condition> {
    let ready = match ready_when {
        _ if object["metadata"]["deletionTimestamp"].is_string() => {
            Condition::ready(false, "Terminating", "it is being deleted in the cluster")
        }
        Some(paths) => {
            let mut paths = paths.iter();
            let unmet = paths.find(|(path, value)| object.pointer(path) != Some(value));
            unless(unmet.map(|(path, value)| format!("{path} is not {value} yet")))
        }
        None if is_stale(object, &object["status"]) => unseen(),
        None => by_kind(object),
    };
    let has_failed =
        ready.reason == "Failed" && matches!(kind(object), ("batch", "Job") | ("", "Pod"));
    let stalled = has_failed.then(|| Condition::stalled(&ready.reason, &ready.message));
    [ready].into_iter().chain(stalled).collect()
}

fn kind(object: &Value) -> (&str, &str) {
    let api_version = object["apiVersion"].as_str().unwrap_or_default();
    let group = api_version.split_once('/').unwrap_or_default().0;
    (group, object["kind"].as_str().unwrap_or_default())
}

fn by_kind(object: &Value) -> Condition {
    let status = &object["status"];
    let phase = status["phase"].as_str().unwrap_or("Pending");
    let in_phase = |wanted: &str| unless((phase != wanted).then(|| format!("it is {phase}")));
    let holds = |name| condition(object, name).filter(|it| it["status"] == "True");
    let failed = |cause: &Value| Condition::ready(false, "Failed", text(cause, "message"));
    match kind(object) {
        ("apps", "Deployment" | "StatefulSet" | "DaemonSet" | "ReplicaSet") => rollout(object),
        ("batch", "Job") => match (holds("Complete"), holds("Failed")) {
            (Some(_), _) => Condition::ready(true, "Complete", ""),
            (_, Some(cause)) => failed(cause),
            _ => unless(Some("it has not finished".into())),
        },
        ("", "Pod") if phase == "Succeeded" => Condition::ready(true, "Complete", ""),
        ("", "Pod") if phase == "Failed" => failed(status),
        ("", "Pod") => follow(object, "Ready").unwrap_or_else(|| in_phase("Ready")),
        ("", "PersistentVolumeClaim") => in_phase("Bound"),
        ("", "Namespace") => in_phase("Active"),
        ("", "Service") if object["spec"]["type"] == "LoadBalancer" => {
            let is_absent = status["loadBalancer"]["ingress"][0].is_null();
            unless(is_absent.then(|| "its load balancer has no address yet".into()))
        }
        ("apiextensions.k8s.io", "CustomResourceDefinition") => {
            follow(object, "Established").unwrap_or_else(unseen)
        }
        _ => (follow(object, "Ready").or_else(|| follow(object, "Available")))
            .unwrap_or_else(|| Condition::ready(true, "Exists", "")),
    }
}

fn rollout(object: &Value) -> Condition {
    let (spec, status, (_, kind)) = (&object["spec"], &object["status"], kind(object));
    if status["observedGeneration"].is_null() {
        return unseen();
    }
    let count = |field: &str| status[field].as_u64().unwrap_or(0);
    let replicas = spec["replicas"].as_u64().unwrap_or(1);
    let (wanted, all, updated, available) = match kind {
        "DaemonSet" => (
            count("desiredNumberScheduled"),
            count("currentNumberScheduled"),
            count("updatedNumberScheduled"),
            count("numberAvailable"),
        ),
        _ => (
            replicas,
            count("replicas"),
            count("updatedReplicas"),
            count("availableReplicas"),
        ),
    };
    let strategy = &spec["updateStrategy"];
    let to_update = match kind == "ReplicaSet" || strategy["type"] == "OnDelete" {
        true => 0,
        false => {
            wanted.saturating_sub(strategy["rollingUpdate"]["partition"].as_u64().unwrap_or(0))
        }
    };
    let lack = if updated < to_update {
        format!("{updated} of {to_update} pods are up to date")
    } else if available < wanted {
        format!("{available} of {wanted} pods are available")
    } else if all > wanted {
        format!("{} pods are still to be removed", all - wanted)
    } else {
        return unless(None);
    };
    let is = |name, truth: &str| condition(object, name).filter(|it| it["status"] == truth);
    match is("ReplicaFailure", "True").or(is("Progressing", "False")) {
        Some(cause) => Condition::ready(
            false,
            text(cause, "reason"),
            format!("{lack}: {}", text(cause, "message")),
        ),
        None => unless(Some(lack)),
    }
}

/// `Ready` as the object's own condition of this name has it.
fn follow(object: &Value, name: &str) -> Option<Condition> {
    let own = condition(object, name)?;
    if is_stale(object, own) {
        return Some(unseen());
    }
    let is_ready = own["status"] == "True";
    let reason = match text(own, "reason") {
        "" if is_ready => "Available",
        "" => "Waiting",
        reason => reason,
    };
    Some(Condition::ready(is_ready, reason, text(own, "message")))
}

fn is_stale(object: &Value, report: &Value) -> bool {
    let observed = report["observedGeneration"].as_u64();
    observed.is_some() && observed < object["metadata"]["generation"].as_u64()
}

fn text<'a>(parent: &'a Value, field: &str) -> &'a str {
    parent[field].as_str().unwrap_or_default()
}

fn unseen() -> Condition {
    unless(Some("its controller has not seen this version yet".into()))
}

fn unless(lack: Option<String>) -> Condition {
    match lack {
        Some(lack) => Condition::ready(false, "Waiting", lack),
        None => Condition::ready(true, "Available", ""),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_is_ready_when_its_controller_says_so() {
        let cases: Vec<Value> = serde_json::from_str(include_str!("readiness.json")).unwrap();
        for case in cases {
            let found = of(&case, None);
            let verdict = format!("{:?} {} {}", found[0].status, found[0].reason, found.len());
            assert_eq!(verdict, case["expected"], "{case}");
        }
    }
}
