//! Clusters and their objects, against real Kubernetes.

mod objects;
mod onboarding;
mod outages;
mod secrets;
mod tenants;
mod workloads;

use serde_json::{Value, json};

use crate::drivers::rig::{annotated, await_condition, delete, failure, install, put_secret};
use crate::harness::*;

const OBJECTS: &str = "namespaces/default/kubernetesobjects";

/// A server that has the cluster as `east`, and a namespace of the test's own in that.
fn start(kube: &Kube, prefix: &str) -> (Server, String) {
    let server = Server::start();
    kube.onboard(&server.api, "east");
    (server, kube.namespace(prefix))
}

fn manifest(api_version: &str, kind: &str, namespace: &str, name: &str) -> Value {
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"namespace": namespace, "name": name}})
}

fn config_map(namespace: &str, name: &str, data: Value) -> Value {
    let mut map = manifest("v1", "ConfigMap", namespace, name);
    map["data"] = data;
    map
}

fn on(cluster: &str, manifest: Value) -> Value {
    json!({"spec": {"cluster": cluster, "manifest": manifest}})
}

/// Returns its path.
#[track_caller]
fn put(api: &Api, name: &str, object: &Value) -> String {
    let path = format!("{OBJECTS}/{name}");
    let answer = api.put(&path, object);
    assert!(answer.status < 300, "{}", answer.text);
    path
}

#[track_caller]
fn ready(api: &Api, path: &str) -> Value {
    await_condition(api, path, "Ready", "status", "True")
}

/// The object, once it exists and has this value at a JSON pointer.
#[track_caller]
fn await_field(api: &Api, path: &str, pointer: &str, value: impl Into<Value>) -> Value {
    let value = value.into();
    eventually(&format!("{pointer} of {path} is {value}"), || {
        let object: Value = api.get(path).text.parse().ok()?;
        (object.pointer(pointer).unwrap_or(&Value::Null) == &value).then_some(object)
    })
}

#[track_caller]
fn mentions(text: &str, words: &[&str]) {
    for word in words {
        assert!(text.contains(word), "{word:?} is not in: {text}");
    }
}
