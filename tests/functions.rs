//! The built-in functions, offline and in a server.

use std::path::Path;

use serde_json::{Value, json};
use setpoint_documents::read_all;

use crate::harness::*;

const ENTRIES: &str = "namespaces/default/entries.example.com";
const SITE: &str = "namespaces/default/sites.example.com/shop";

fn example(name: &str) -> String {
    format!(
        "{}/../../examples/functions/{name}.yaml",
        env!("CARGO_MANIFEST_DIR")
    )
}

fn documents(text: &str) -> Vec<Value> {
    let all = read_all(text.as_bytes()).unwrap();
    all.into_iter().map(|document| document.value).collect()
}

fn read(path: impl AsRef<Path>) -> Vec<Value> {
    documents(&std::fs::read_to_string(path).unwrap())
}

fn server_with(composition: &str) -> Server {
    let server = Server::start();
    for name in ["platform", composition] {
        server.home.run(&["apply", "-f", &example(name)]).succeeds();
    }
    server
}

/// One field of each Entry's spec, sorted.
fn entries(api: &Api, field: &str) -> Value {
    let list = api.get(ENTRIES).expect(200);
    let items = list["items"].as_array().unwrap().iter();
    let mut values: Vec<_> = items.map(|entry| entry["spec"][field].clone()).collect();
    values.sort_by_key(Value::to_string);
    values.into()
}

#[test]
fn the_corpus_composes_to_the_specs_that_crossplane_recorded() {
    let Ok(corpus) = std::env::var("SETPOINT_CORPUS") else {
        return eprintln!("skipped: SETPOINT_CORPUS does not name the corpus");
    };
    let file = |name: &str| format!("{corpus}/compositions/proxmox-vm/{name}.yaml");
    let specs = |documents: Vec<Value>| -> Vec<Value> {
        let children = documents
            .into_iter()
            .filter(|one| one["kind"] != "ProxmoxVM");
        children.map(|mut child| child["spec"].take()).collect()
    };
    let home = Installation::new();
    for case in ["min", "default", "max"] {
        let (xr, composition) = (file(&format!("{case}.xr")), file("composition"));
        let ran = home.run(&[
            "compose",
            &xr,
            &composition,
            "--required",
            &file("required"),
        ]);
        let recorded = specs(read(file(&format!("{case}.expected"))));
        assert_eq!(recorded.len(), 1);
        assert_eq!(specs(documents(&ran.succeeds())), recorded, "{case}");
    }
}

#[test]
fn the_example_composes_without_a_server_and_a_missing_config_is_named() {
    let home = Installation::new();
    let [site, composition, config] = ["site", "site-composition", "environment"].map(example);
    let printed = home
        .run(&["compose", &site, &composition, "--required", &config])
        .succeeds();
    assert!(printed.contains("shop.test.example.com"), "{printed}");
    home.run(&["compose", &site, &composition])
        .fails_with(&["EnvironmentConfig", "stage=test"]);
}

#[test]
fn an_older_composition_waits_for_its_environment_and_then_follows_it() {
    let server = server_with("site-composition");
    let api = &server.api;
    api.put(SITE, &read(example("site"))[0]).expect(201);
    until("the missing config is named", || {
        let site = api.get(SITE).expect(200);
        let message = condition(&site, "Synced")["message"].as_str();
        message.is_some_and(|message| {
            message.contains("no EnvironmentConfig with the labels stage=test")
        })
    });
    assert_eq!(entries(api, "host"), json!([]));

    server
        .home
        .run(&["apply", "-f", &example("environment")])
        .succeeds();
    let site = eventually("the site is ready", || {
        Some(api.get(SITE).expect(200)).filter(|site| condition(site, "Ready")["status"] == "True")
    });
    assert_eq!(site["status"]["url"], "https://shop.test.example.com");
    assert_eq!(
        entries(api, "host"),
        json!(["shop.test.example.com", "www.shop.test.example.com"])
    );

    let mut config = read(example("environment")).remove(0);
    config["apiVersion"] = "apiextensions.crossplane.io/v1alpha1".into();
    config["data"]["domain"] = "b.example".into();
    api.put(
        "environmentconfigs.apiextensions.crossplane.io/test",
        &config,
    )
    .expect(200);
    until("both entries follow", || {
        entries(api, "host") == json!(["shop.b.example", "www.shop.b.example"])
    });
}

#[test]
fn a_template_makes_and_drops_children_and_a_tenants_text_stays_text() {
    let server = server_with("fleet-composition");
    let (api, path) = (&server.api, "namespaces/default/fleets.example.com/a");
    let note = "x\n---\napiVersion: example.com/v1\nkind: Entry\nspec: {ttl: 1}";
    for (size, status) in [(3, 201), (1, 200)] {
        api.put(path, &json!({"spec": {"size": size, "note": note}}))
            .expect(status);
        until("the fleet counts its entries", || {
            let fleet = api.get(path).expect(200);
            fleet["status"]["stored"] == size && condition(&fleet, "Ready")["status"] == "True"
        });
        assert_eq!(entries(api, "note"), json!(vec![note; size]));
    }
    assert_eq!(entries(api, "ttl"), json!([60]));
}

#[test]
fn a_misspelt_field_of_a_patch_is_refused_when_the_composition_is_written() {
    let server = server_with("site-composition");
    let mut composition = read(example("site-composition")).remove(0);
    composition["spec"]["resources"][1]["patches"][0]["toFieldpath"] = "spec.note".into();
    let answer = server.api.put("compositions/site", &composition);
    answer.refused(422, &["resources[1].patches[0].toFieldpath", "toFieldPath"]);
}
