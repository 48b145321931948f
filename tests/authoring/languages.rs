//! The examples in Python and JavaScript, against the same WIT as the SDK.

use std::fs;

use serde_json::json;

use super::*;

/// Tests and installs a copy of an example, and applies its Policy.
fn with_example(language: &str, name: &str) -> Server {
    let server = Server::start();
    let home = &server.home;
    for entry in fs::read_dir(repository().join("examples/plugins").join(language)).unwrap() {
        let path = entry.unwrap().path();
        if path.is_file() {
            let copy = format!("{name}/{}", path.file_name().unwrap().display());
            home.file(&copy, fs::read(path).unwrap());
        }
    }
    let dir = format!("{}/{name}", home.scratch.path().display());
    home.run(&["plugin", "test", &dir]).succeeds();
    home.run(&["plugin", "install", &dir]).succeeds();
    home.run(&["apply", "-f", &format!("{dir}/policy.yaml")])
        .succeeds();
    server
}

#[test]
fn a_policy_in_python_is_enforced() {
    if !has("componentize-py") {
        return;
    }
    let server = with_example("python", "plain-secrets");
    let create = |env: Value| server.api.post(SERVICES, &service(json!({"env": env})));
    let problem = create(json!({"API_TOKEN": "abc"})).refused(403, &["no-plain-secrets"]);
    assert_eq!(problem["errors"][0]["path"], "spec.env.API_TOKEN");
    create(json!({"GREETING": "hello"})).expect(201);
}

#[test]
fn a_policy_in_javascript_is_enforced() {
    if !has("jco") {
        return;
    }
    let server = with_example("javascript", "health-checks");
    let create = |spec| server.api.post(SERVICES, &service(spec));
    let problem = create(json!({"replicas": 2})).refused(403, &["large-services"]);
    assert_eq!(problem["errors"][0]["path"], "spec.healthCheck.path");
    create(json!({"replicas": 2, "healthCheck": {"path": "/"}})).expect(201);
}
