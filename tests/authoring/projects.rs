//! Starting, building, testing and installing a plugin.

use std::fs;

use serde_json::json;

use super::*;

/// Inside a workspace that does not list it.
fn new(home: &Installation, folder: &str, kind: &str) -> String {
    home.file("Cargo.toml", "[workspace]\n");
    let dir = format!("{}/{folder}", home.scratch.path().display());
    home.run(&["plugin", "new", &dir, "--kind", kind])
        .succeeds();
    dir
}

/// Tests and installs a new plugin, which must leave its lock file with the versions it came with.
fn untouched(server: &Server, kind: &str) -> String {
    let home = &server.home;
    let dir = new(home, &format!("My_{kind}"), kind);
    let locked = || {
        let lock = fs::read_to_string(format!("{dir}/Cargo.lock")).unwrap();
        let mut lines: Vec<_> = lock.lines().map(String::from).collect();
        lines.sort();
        lines
    };
    let before = locked();
    let report = home.run(&["plugin", "test", &dir, "--offline"]).succeeds();
    assert_says(&report, "2 passed");
    let installed = home.run(&["plugin", "install", &dir, "--offline"]);
    assert_says(&installed.stderr, &format!(" {kind} (sha256:"));
    assert_says(&installed.stderr, "asks for no capability");
    assert_eq!(installed.succeeds(), format!("plugin/my-{kind} created\n"));
    assert_eq!(locked(), before);
    dir
}

fn apply_samples(server: &Server, dir: &str) -> Ran {
    let (manifests, example) = (format!("{dir}/manifests"), format!("{dir}/example.yaml"));
    server.home.run(&["apply", "-f", &manifests]).succeeds();
    let flags = ["apply", "-f", &example, "--wait", "--timeout", "2m"];
    server.home.run(&flags)
}

#[test]
fn a_new_policy_passes_its_tests_and_refuses_its_example() {
    let server = Server::start();
    let dir = untouched(&server, "policy");
    apply_samples(&server, &dir).fails_with(&["my-policy", "9 is over the limit of 3"]);
    let uninstall = ["plugin", "uninstall", "my-policy"];
    server.home.run(&uninstall).fails_with(&["in use by"]);
    server.api.delete("policies/my-policy").expect(200);
    server.home.run(&uninstall).succeeds();
    server.api.get("plugins/my-policy").expect(404);
}

#[test]
fn a_new_function_composes_its_example_and_a_plan_shows_what_a_change_would_do() {
    let server = Server::start();
    let dir = untouched(&server, "function");
    apply_samples(&server, &dir).succeeds();
    let buckets = server.api.get("buckets.example.com").expect(200);
    assert_eq!(names(&buckets), ["photos-eu", "photos-us"]);

    let source = format!("{dir}/src/lib.rs");
    let code = fs::read_to_string(&source).unwrap();
    let changed = code.replace("request.input.versioning", "!request.input.versioning");
    fs::write(&source, changed).unwrap();
    let before = server.api.get("plugins/my-function").expect(200);
    let flags = ["plugin", "install", &dir, "--offline", "--plan"];
    let plan = server.home.run(&flags).succeeds();
    for words in ["photos-eu", "photos-us", "spec.versioning"] {
        assert_says(&plan, words);
    }
    assert_eq!(server.api.get("plugins/my-function").expect(200), before);
}

#[test]
fn a_new_driver_makes_its_example_ready_and_lets_it_go() {
    let server = Server::start();
    let dir = untouched(&server, "driver");
    apply_samples(&server, &dir).succeeds();
    let delete = ["delete", "lease", "maintenance"];
    server.home.run(&delete).succeeds();
}

#[test]
fn a_new_action_passes_its_tests_and_runs_as_a_step() {
    let server = Server::start();
    let example = untouched(&server, "action") + "/example.yaml";
    server.home.run(&["apply", "-f", &example]).succeeds();
    let run = ["run", "my-action", "version=1.4.2", "-o", "json"];
    assert_says(&server.home.run(&run).succeeds(), "1.5.0");
}

/// In a mount namespace where the repository is an empty folder, but for cargo's target folder.
#[test]
fn a_new_plugin_builds_with_the_checkout_gone() {
    let home = Installation::new();
    let scratch = home.scratch.path();
    let program = home.command(&[]);
    let settings = program.get_envs();
    let mut command = Command::new("unshare");
    command
        .args(["--map-root-user", "--mount", "sh", "-ec"])
        .args([include_str!("without-checkout.sh"), "sh"])
        .args([
            repository().canonicalize().unwrap().as_os_str(),
            program.get_program(),
        ])
        .envs(settings.filter_map(|(name, value)| Some((name, value?))))
        .current_dir(scratch);
    let said = Ran::from(command.output().unwrap()).succeeds();
    assert_says(&said, "2 passed");
    let component = fs::read(scratch.join("alone/alone.wasm")).unwrap();
    assert!(component.starts_with(b"\0asm"));
}

#[test]
fn namesakes_in_the_shared_target_folder_each_get_their_own_build() {
    let home = Installation::new();
    // Both are written before either is built, so cargo finds the second older than the first's build.
    let dirs = [("a/same", "policy"), ("b/same", "action")];
    let dirs = dirs.map(|(folder, kind)| new(&home, folder, kind));
    let built = dirs.each_ref().map(|dir| {
        let path = home.run(&["plugin", "build", dir, "--offline"]).succeeds();
        assert!(!Path::new(dir).join("target").exists());
        String::from_utf8_lossy(&fs::read(path.trim()).unwrap()).into_owned()
    });
    assert!(built[0].contains("is over the limit of"));
    assert!(built[1].contains("is not MAJOR.MINOR.PATCH"));
}

#[test]
fn a_mistake_is_told_with_what_to_do() {
    let home = Installation::new();
    let dir = new(&home, "p", "policy");
    home.run(&["plugin", "new", &dir, "--kind", "policy"])
        .fails_with(&["is not empty"]);
    home.run(&["plugin", "build", &format!("{dir}/src")])
        .fails_with(&["no Cargo.toml", "plugin new"]);
    let without_cargo = home
        .command(&["plugin", "test", &dir])
        .env("PATH", &dir)
        .output();
    Ran::from(without_cargo.unwrap()).fails_with(&["cargo is not on PATH", "rustup"]);
}

#[test]
fn an_old_copy_of_the_sdk_is_replaced_whole() {
    let home = Installation::new();
    let dir = new(&home, "p", "policy");
    let wit = format!("{dir}/vendor/setpoint-sdk/wit/types.wit");
    let current = fs::read(&wit).unwrap();
    fs::write(&wit, "old").unwrap();
    let dropped = home.file("p/vendor/setpoint-sdk/wit/dropped.wit", "old");
    home.run(&["plugin", "update-sdk", &dir]).succeeds();
    assert_eq!(fs::read(&wit).unwrap(), current);
    assert!(!Path::new(&dropped).exists());
}

#[test]
fn a_capability_must_be_granted_and_an_upgrade_keeps_the_grant() {
    let server = Server::start();
    let file = server.home.file("vm_driver.wasm", builtin("paas-driver"));
    let install = |flags: &[&str]| {
        let args = [&["plugin", "install", &file], flags].concat();
        server.home.run(&args)
    };
    install(&[]).fails_with(&["asks for machine", "--grant machine"]);
    install(&["--grant", "machine", "--grant", "http=example.com"])
        .fails_with(&["leave out --grant http=example.com"]);
    install(&[
        "--grant",
        "kubernetes",
        "--grant",
        "machine",
        "--grant",
        "objects",
    ])
    .succeeds();
    assert_eq!(install(&[]).succeeds(), "plugin/vm-driver unchanged\n");
    let plugin = server.api.get("plugins/vm-driver").expect(200);
    assert_eq!(
        plugin["spec"]["grants"],
        json!(["kubernetes", "machine", "objects"])
    );

    let text = server.home.file("text.wasm", "no component");
    let refused = server.home.run(&["plugin", "install", &text]);
    refused.fails_with(&["text", "component"]);
}
