//! Compositions: children and their order, revisions, plans and explanations.

mod approvals;
mod children;
mod explain;
mod guard;
mod plans;
mod revisions;
mod xrds;

use serde_json::{Value, json};

use crate::harness::*;

/// A composite whose spec lists its children.
const STACKS: &str = "namespaces/default/stacks.example.com";
/// A composite that is ready while a Widget of its name exists.
const GATES: &str = "namespaces/default/gates.example.com";

fn start() -> Server {
    let server = Server::start();
    define_stacks(&server);
    server
}

/// Also Gates and Widgets.
pub fn define_stacks(server: &Server) {
    let api = &server.api;
    api.define_widgets();
    install(
        server,
        "scripted",
        &setpoint_test_plugins::scripted_function(),
    );
    for (kind, input) in [("Stack", json!({})), ("Gate", json!({"gate": true}))] {
        let open = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
        api.post("definitions", &definition(kind, open)).expect(201);
        api.post(
            "compositions",
            &composition(&kind.to_lowercase(), kind, input),
        )
        .expect(201);
    }
}

fn install(server: &Server, name: &str, file: &std::path::Path) {
    server
        .home
        .run(&["plugin", "install", file.to_str().unwrap(), "--name", name])
        .succeeds();
}

fn composition(name: &str, kind: &str, input: Value) -> Value {
    json!({
        "apiVersion": "setpoint/v1",
        "kind": "Composition",
        "metadata": {"name": name},
        "spec": {
            "compositeTypeRef": {"apiVersion": "example.com/v1", "kind": kind},
            "pipeline": [{"step": "list", "functionRef": {"name": "scripted"}, "input": input}],
        },
    })
}

pub fn child(kind: &str, name: &str, spec: Value) -> Value {
    json!({"name": name, "object": {"apiVersion": "example.com/v1", "kind": kind, "metadata": {"name": name}, "spec": spec}})
}

fn with(mut value: Value, patch: Value) -> Value {
    json_patch::merge(&mut value, &patch);
    value
}

impl Api {
    /// Writes a Stack's spec, and returns it once the loop has had its say.
    fn stack(&self, name: &str, spec: Value) -> Value {
        let answer = self.put(&format!("{STACKS}/{name}/spec?wait=Admitted"), &spec);
        answer.expect(if answer.status == 201 { 201 } else { 200 })
    }

    /// The object once the loop has nothing more to do about it.
    fn settled(&self, path: &str) -> Value {
        self.get(&format!("{path}?wait=Admitted")).expect(200)
    }

    fn exists(&self, collection: &str, name: &str) -> bool {
        self.get(&format!("{collection}/{name}")).status == 200
    }

    fn open_gate(&self, name: &str) {
        self.post(WIDGETS, &widget(name, json!({}))).expect(201);
        self.get(&format!("{GATES}/{name}?wait=Ready")).expect(200);
    }

    /// The names of the objects that this happened to, in order.
    fn order_of(&self, action: &str, kind: &str) -> Vec<String> {
        let events = self.get("events").expect(200);
        let matching = events["items"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|event| event["action"] == action && event["kind"] == kind);
        matching
            .map(|event| event["name"].as_str().unwrap().into())
            .collect()
    }
}

#[track_caller]
fn says(object: &Value, name: &str, status: &str, words: &[&str]) {
    let condition = condition(object, name);
    assert_eq!(condition["status"], status, "{}", object["status"]);
    for word in words {
        assert!(
            condition.to_string().contains(word),
            "{word:?} is not in {condition}"
        );
    }
}
