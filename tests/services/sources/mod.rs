//! Images, Dockerfiles, private repositories and monorepos.

mod dockerfiles;
mod images;
mod previews;
pub mod publisher;
mod repositories;

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};

use super::rig::*;
use crate::harness::*;

/// Writes a Service's whole spec, and returns it once that has gone live or failed.
#[track_caller]
fn declare(api: &Api, service: &str, spec: Value) -> Value {
    let answer = api.put(&format!("{service}/spec?wait=Ready&timeout=100s"), &spec);
    assert!(answer.status < 300, "{}", answer.text);
    api.get(service).expect(200)
}

/// Creates a Deploy of `shop`, and returns it once it is live.
#[track_caller]
fn deploy(api: &Api, mut spec: Value) -> Value {
    spec["service"] = "shop".into();
    let object = json!({"metadata": {"generateName": "shop-"}, "spec": spec});
    let deploy = api
        .post(&format!("{DEPLOYS}?wait=Ready&timeout=100s"), &object)
        .expect(201);
    assert_eq!(
        deploy["status"]["phase"],
        "Live",
        "{deploy}\n{}",
        log(api, SHOP)
    );
    deploy
}

#[track_caller]
fn serving(server: &Server, service: &Value) -> Site {
    let ready = condition(service, "Ready");
    assert_eq!(
        ready["status"],
        "True",
        "{ready}\n{}",
        log(&server.api, SHOP)
    );
    Site::at(&server.home, service["status"]["url"].as_str().unwrap())
}

#[track_caller]
fn failure(service: &Value) -> &str {
    assert_eq!(condition(service, "Stalled")["status"], "True", "{service}");
    condition(service, "Ready")["message"].as_str().unwrap()
}

fn log(api: &Api, object: &str) -> String {
    let text = api.get(&format!("{object}/logs")).text;
    let lines = text
        .lines()
        .filter_map(|line| serde_json::from_str::<Value>(line).ok());
    lines
        .map(|line| format!("{}\n", line["text"].as_str().unwrap_or_default()))
        .collect()
}

fn log_of(api: &Api, deploy: &Value) -> String {
    log(
        api,
        &format!("{DEPLOYS}/{}", deploy["metadata"]["name"].as_str().unwrap()),
    )
}

fn secret(api: &Api, name: &str, data: Value) {
    let answer = api.put(
        &format!("namespaces/default/secrets/{name}/spec"),
        &json!({"data": data}),
    );
    assert!(answer.status < 300, "{}", answer.text);
}

fn entries(server: &Server, folder: &str) -> Vec<PathBuf> {
    let found = fs::read_dir(server.home.data_dir.join(folder))
        .into_iter()
        .flatten();
    found.flatten().map(|entry| entry.path()).collect()
}

fn images_on_disk(server: &Server) -> usize {
    let checkouts = entries(server, "machine/checkouts");
    checkouts
        .iter()
        .filter(|folder| folder.join("image").exists())
        .count()
}

/// Without root, an image has one user.
fn is_root() -> bool {
    rustix::process::geteuid().is_root()
}
