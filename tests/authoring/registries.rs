//! Pushing to a registry, and installing from one.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::json;

use super::registry::{Access, LOGIN, Registry};
use super::*;

/// With the scratch folder as docker's, and on PATH.
fn plugin(home: &Installation, args: &[&str], env: &[(&str, &str)]) -> Ran {
    let mut command = home.command(&["plugin"]);
    command.args(args).envs(env.iter().copied());
    for variable in ["DOCKER_CONFIG", "PATH"] {
        command.env(variable, home.scratch.path());
    }
    command.output().unwrap().into()
}

fn push(home: &Installation, reference: &str, env: &[(&str, &str)]) -> Ran {
    let file = home.file("labels.wasm", builtin("required-labels"));
    plugin(home, &["push", &file, reference], env)
}

#[test]
fn a_component_is_pushed_in_the_wasm_layout_and_installed_by_tag_or_digest() {
    if !has("docker-registry") {
        return;
    }
    let (server, registry) = (Server::start(), Registry::start(Access::Open));
    let (home, tagged) = (&server.home, registry.reference("team/labels:1.0"));
    let printed = push(home, &tagged, &[]).succeeds();
    assert_eq!(push(home, &tagged, &[]).succeeds(), printed);
    let pinned = printed.trim();
    assert!(pinned.starts_with(&registry.reference("team/labels@sha256:")));

    let manifest = registry.document(pinned);
    let (config, layer) = (&manifest["config"], &manifest["layers"][0]);
    assert_eq!(config["mediaType"], "application/vnd.wasm.config.v0+json");
    assert_eq!(layer["mediaType"], "application/wasm");
    let config = registry.document(config["digest"].as_str().unwrap());
    assert_eq!(config["layerDigests"], json!([layer["digest"]]));
    assert_eq!(
        config["component"]["exports"],
        json!(["setpoint:plugin/review@0.1.0"])
    );

    plugin(home, &["install", &tagged], &[]).succeeds();
    plugin(home, &["install", pinned, "--name", "pinned"], &[]).succeeds();
    for name in ["labels", "pinned"] {
        let installed = server.api.get(&format!("plugins/{name}")).expect(200);
        assert_eq!(installed["spec"]["digest"], layer["digest"]);
        let annotations = &installed["metadata"]["annotations"];
        assert_eq!(annotations["setpoint/source"], pinned);
    }
    plugin(home, &["install", &registry.reference("team/labels")], &[]).fails_with(&["404"]);
    let text = home.file("text.wasm", "text");
    plugin(home, &["push", &text, &tagged], &[]).fails_with(&["not a WebAssembly component"]);
}

#[test]
fn what_a_registry_has_altered_or_is_too_large_is_not_installed() {
    if !has("docker-registry") {
        return;
    }
    let (server, registry) = (Server::start(), Registry::start(Access::Open));
    let (home, tagged) = (&server.home, registry.reference("labels"));
    let printed = push(home, &tagged, &[]).succeeds();
    let pinned = printed.trim();
    let install = |reference| plugin(home, &["install", reference], &[]);
    let mut manifest = registry.document(pinned);

    let layer = registry.stored(manifest["layers"][0]["digest"].as_str().unwrap());
    let mut bytes = fs::read(&layer).unwrap();
    bytes[100] ^= 1;
    fs::write(&layer, &bytes).unwrap();
    install(&tagged).fails_with(&["damaged or replaced"]);
    fs::write(&layer, bytes.repeat(2)).unwrap();
    install(&tagged).fails_with(&["sent more than"]);

    manifest["layers"][0]["size"] = (1u64 << 40).into();
    fs::write(registry.stored(pinned), manifest.to_string()).unwrap();
    install(&tagged).fails_with(&["over the limit"]);
    install(pinned).fails_with(&["damaged or replaced"]);
    server.api.get("plugins/labels").expect(404);
}

#[test]
fn a_password_comes_from_variables_or_from_docker() {
    if !has("docker-registry") {
        return;
    }
    let (home, registry) = (Installation::new(), Registry::start(Access::Password));
    let reference = registry.reference("labels");
    push(&home, &reference, &[]).fails_with(&["401", "docker login"]);
    let login = |password| {
        let user = ("SETPOINT_REGISTRY_USERNAME", "ali");
        [user, ("SETPOINT_REGISTRY_PASSWORD", password)]
    };
    push(&home, &reference, &login("wrong")).fails_with(&["401"]);
    push(&home, &reference, &login("sesame")).succeeds();

    let auths = |host: &str| json!({"auths": {host: {"auth": BASE64_STANDARD.encode(LOGIN)}}});
    home.file("config.json", auths("registry.example").to_string());
    push(&home, &reference, &[]).fails_with(&["401"]);
    home.file("config.json", auths(&registry.host).to_string());
    push(&home, &reference, &[]).succeeds();

    let script = include_str!("files/docker-credential-test");
    let helper = home.file("docker-credential-test", script);
    fs::set_permissions(helper, fs::Permissions::from_mode(0o755)).unwrap();
    home.file("config.json", json!({"credsStore": "test"}).to_string());
    push(&home, &reference, &[]).succeeds();
}

#[test]
fn a_package_goes_through_a_registry_that_asks_for_tokens() {
    if !has("docker-registry") {
        return;
    }
    let (server, registry) = (Server::start(), Registry::start(Access::Token));
    let (home, reference) = (&server.home, registry.reference("team/shop:1"));
    let objects = [widgets(), labelling("teams", "labels", "team")];
    let folder = package(home, "1", &["labels"], &objects);
    let push = ["push", &folder, &reference];
    plugin(home, &push, &[]).fails_with(&["401"]);
    let login = [
        ("SETPOINT_REGISTRY_USERNAME", "ali"),
        ("SETPOINT_REGISTRY_PASSWORD", "sesame"),
    ];
    let pinned = plugin(home, &push, &login).succeeds();

    plugin(home, &["install", &reference], &[]).succeeds();
    let unlabelled = widget("a", json!({}));
    server
        .api
        .post(WIDGETS, &unlabelled)
        .refused(403, &["teams"]);
    assert_says(&plugin(home, &["list"], &[]).succeeds(), pinned.trim());
}
