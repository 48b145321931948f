//! Policies and Guards: what they deny, change, see and report, and what a bad plugin can harm.

mod built_in;
mod guards;
mod lookups;
mod mutation;
mod plugins;
mod reports;
mod validation;

use reqwest::Method;
use serde_json::{Value, json};

use crate::harness::*;

/// The smallest policy component. It allows everything.
const ALLOW: &str = include_str!("../../host/sandbox/tests/sandbox/components/allow.wat");

fn start() -> Server {
    let server = Server::start();
    server.api.define_widgets();
    server
}

/// With the Plugin `unruly`, which patches, looks up or misbehaves as its settings say.
fn start_unruly() -> Server {
    let server = start();
    install(&server, &setpoint_test_plugins::policy(), "unruly");
    server
}

fn install(server: &Server, file: &std::path::Path, name: &str) {
    let command = ["plugin", "install", file.to_str().unwrap(), "--name", name];
    server.home.run(&command).succeeds();
}

fn upload(api: &Api, path: &str, component: Vec<u8>) -> Answer {
    api.request(Method::POST, path).body(component).into()
}

/// The spec of a Policy or a Guard on Widgets.
fn on_widgets(plugin: &str, settings: Value) -> Value {
    json!({"pluginRef": {"name": plugin}, "match": {"kinds": ["Widget"]}, "settings": settings})
}

fn needs_label(label: &str) -> Value {
    on_widgets("required-labels", json!({"labels": [label]}))
}

fn patching(patch: Value) -> Value {
    on_widgets(
        "unruly",
        json!({"mode": "behave", "patch": patch.to_string()}),
    )
}

fn looking_up(lookup: Value) -> Value {
    on_widgets("unruly", json!({"mode": "behave", "lookup": lookup}))
}

#[track_caller]
fn set(api: &Api, path: &str, spec: &Value) {
    let answer = api.put(&format!("{path}/spec"), spec);
    assert!(matches!(answer.status, 200 | 201), "{}", answer.text);
}

fn put_widget(api: &Api, namespace: &str, name: &str, labels: Value) -> Answer {
    let mut object = widget(name, json!({"size": 1}));
    object["metadata"]["labels"] = labels;
    api.put(
        &format!("namespaces/{namespace}/widgets.example.com/{name}"),
        &object,
    )
}

/// What the latest event of a Widget says of its policies.
fn verdicts(api: &Api, name: &str) -> Value {
    let events = api.get(&format!("events?resource=widgets.example.com&name={name}"));
    events.expect(200)["items"]
        .as_array()
        .unwrap()
        .last()
        .unwrap()["policies"]
        .clone()
}

/// A kind whose objects have the children in their `spec.children`, by a function in this mode.
fn define_composite(server: &Server, kind: &str, mode: &str) {
    if server.api.get("plugins/unruly-function").status == 404 {
        install(
            server,
            &setpoint_test_plugins::function(),
            "unruly-function",
        );
    }
    let free = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    server
        .api
        .post("definitions", &definition(kind, free))
        .expect(201);
    let step =
        json!({"step": "one", "functionRef": {"name": "unruly-function"}, "input": {"mode": mode}});
    let spec = json!({"compositeTypeRef": {"apiVersion": "example.com/v1", "kind": kind}, "pipeline": [step]});
    set(
        &server.api,
        &format!("compositions/{}", kind.to_lowercase()),
        &spec,
    );
}

/// Writes a Kit with these Widgets as its children, and returns it once it is ready or stalled.
fn put_kit(api: &Api, namespace: &str, children: &[&str]) -> Value {
    let children: Vec<_> = children
        .iter()
        .map(|name| widget(name, json!({"size": 1})))
        .collect();
    let path = format!("namespaces/{namespace}/kits.example.com/kit/spec?wait=Ready&timeout=100s");
    api.put(&path, &json!({"children": children})).expect(201)
}
