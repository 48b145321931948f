//! The `plugin` commands, as an author uses them. All builds share one target folder.

mod languages;
mod packages;
mod projects;
mod registries;
pub mod registry;
mod tutorials;

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

use crate::harness::*;

const SERVICES: &str = "namespaces/default/services";

fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// A component that needs no build.
fn builtin(name: &str) -> &'static [u8] {
    let mut all = setpoint_builtin::COMPONENTS.iter();
    all.find(|component| component.name == name).unwrap().bytes
}

/// One that has never been pushed to, and so runs nothing.
fn service(mut spec: Value) -> Value {
    spec["source"] = json!({"hosted": {}});
    json!({"metadata": {"generateName": "shop-"}, "spec": spec})
}

#[track_caller]
fn assert_says(text: &str, words: &str) {
    assert!(text.contains(words), "{words:?} is not in: {text}");
}

/// A Policy that requires a label of Widgets.
fn labelling(name: &str, plugin: &str, label: &str) -> Value {
    let spec = json!({"pluginRef": {"name": plugin}, "match": {"kinds": ["Widget"]}, "settings": {"labels": [label]}});
    json!({"apiVersion": "setpoint/v1", "kind": "Policy", "metadata": {"name": name}, "spec": spec})
}

/// Writes a version of the package `shop`, whose plugins are all `required-labels`, and returns its folder.
fn package(home: &Installation, version: &str, plugins: &[&str], objects: &[Value]) -> String {
    home.file(
        &format!("{version}/labels.wasm"),
        builtin("required-labels"),
    );
    for (index, object) in objects.iter().enumerate() {
        let file = format!("{version}/manifests/{index}.json");
        home.file(&file, object.to_string());
    }
    let plugins: Value = plugins.iter().map(|name| (*name, "labels.wasm")).collect();
    let contents =
        json!({"name": "shop", "version": version, "plugins": plugins, "manifests": ["manifests"]});
    let file = home.file(&format!("{version}/package.yaml"), contents.to_string());
    file.trim_end_matches("/package.yaml").into()
}

fn widgets() -> Value {
    definition("Widget", json!({"type": "object"}))
}
