//! The native API, and the commands that are only clients of it.

mod access;
mod bodies;
mod commands;
mod corpus;
mod definitions;
mod deletion;
mod events;
mod idempotency;
mod lists;
mod objects;
mod oidc;
mod routes;
mod secrets;
mod watch;
mod webhooks;

use serde_json::{Value, json};

use crate::harness::{Api, Installation, Server, WIDGETS};

/// A server that has the Widget kind.
fn serve(flags: &[&str]) -> Server {
    let server = Server::start_in(Installation::new(), flags);
    server.api.define_widgets();
    server
}

/// The path of a widget in the default namespace.
fn at(name: &str) -> String {
    format!("{WIDGETS}/{name}")
}

/// Creates or replaces a widget.
#[track_caller]
fn store(api: &Api, name: &str, metadata: Value, spec: Value) -> Value {
    let answer = api.put(&at(name), &json!({"metadata": metadata, "spec": spec}));
    answer.expect(if answer.status == 201 { 201 } else { 200 })
}

#[track_caller]
fn resize(api: &Api, name: &str, size: u64) -> Value {
    store(api, name, json!({}), json!({"size": size}))
}

/// One field of each item of a list, by its JSON pointer.
#[track_caller]
fn each(list: &Value, pointer: &str) -> Value {
    let items = list["items"].as_array().unwrap().iter();
    items.map(|item| json!(item.pointer(pointer))).collect()
}

#[track_caller]
fn bind(api: &Api, collection: &str, role: &str, kind: &str, name: &str) -> crate::harness::Answer {
    let spec = json!({"roleRef": {"name": role}, "subjects": [{"kind": kind, "name": name}]});
    api.post(
        collection,
        &json!({"metadata": {"generateName": "b-"}, "spec": spec}),
    )
}
