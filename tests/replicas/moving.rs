//! From SQLite to PostgreSQL, and back through a backup.

use rustix::process::Signal;

use super::*;
use crate::compositions::{child, define_stacks};
use crate::services::rig::{app, running_shop, up};

/// The Secret, the plugin and the Composition all work.
fn assert_whole(api: &Api, name: &str) {
    let mask = api.get("namespaces/default/secrets/hook").expect(200);
    api.put("namespaces/default/secrets/hook", &mask)
        .expect(200);
    let path = format!("namespaces/default/stacks.example.com/{name}/spec?wait=Ready&timeout=100s");
    let spec = json!({"children": [child("Widget", name, json!({}))]});
    assert_eq!(
        condition(&api.put(&path, &spec).expect(201), "Ready")["status"],
        "True"
    );
}

#[test]
fn one_command_moves_a_whole_installation_while_its_sites_serve_and_a_backup_brings_it_back() {
    let Some(postgres) = Postgres::start() else {
        return;
    };
    let (store, receiver) = (postgres.database(), Peer::start());
    let (mut server, site) = running_shop();
    server.stop(Signal::TERM);
    (server.home.environment).push(("SETPOINT_ALLOW_PRIVATE", "127.0.0.1/32".into()));
    server.resume();
    define_stacks(&server);
    add_webhook(&server.api, "default", &receiver);
    let (old, since) = (server.api.clone(), server.api.head());
    let tenant = old.tenant("default", "viewer");
    assert_whole(&old, "before");
    until("it is delivered", || {
        !delivered(&receiver, "default").is_empty()
    });

    let migrate = ["migrate", "--to", &store];
    server
        .home
        .run(&migrate)
        .fails_with(&["the server is running"]);
    server.stop(Signal::TERM);
    let wrong = server.home.file("wrong.key", [b'7'; 64]);
    let ran = server
        .home
        .run(&["migrate", "--to", &store, "--key-file", &wrong]);
    ran.fails_with(&["is not the key"]);
    server.home.run(&migrate).succeeds();
    assert_eq!(site.text("/"), "one");
    server
        .home
        .run(&["serve"])
        .fails_with(&["on PostgreSQL", "--store"]);

    let key = server.home.data_dir.join("master.key");
    let flags = ["--store", &store, "--key-file", key.to_str().unwrap()];
    Installation::new()
        .run(&[&["serve"], &flags[..]].concat())
        .fails_with(&["start it first"]);
    (server.home.environment).push(("SETPOINT_STORE", store.clone().into()));
    server.resume();
    let mut second = Installation::new();
    (second.environment).push(("SETPOINT_ALLOW_PRIVATE", "127.0.0.1/32".into()));
    let second = Server::start_in(second, &flags);
    assert_eq!(second.api.token, old.token);
    let mut watch = (second.api.with_token(&tenant.token))
        .watch(&format!("{WIDGETS}?watch=true&since={since}"));
    assert_eq!(watch.change().data["metadata"]["name"], "before");
    assert_whole(&second.api, "after");
    let all = eventually("the webhook goes on", || {
        Some(delivered(&receiver, "default")).filter(|all| all.iter().any(|name| name == "after"))
    });
    assert_eq!(all[0], "before");
    up(&second.home, &app(&second.home, "shop", "two"));
    assert_eq!(site.text("/"), "two");

    let file = server.home.scratch.path().join("backup.tar.gz");
    let file = file.to_str().unwrap();
    (second.home.run(&[&["backup", file], &flags[..]].concat())).fails_with(&["home replica"]);
    server.home.run(&["backup", file]).succeeds();
    let restored = Installation::new();
    (restored.run(&["restore", file, "--store", &store])).fails_with(&["setpoint migrate"]);
    restored.run(&["restore", file]).succeeds();
    restored.run(&migrate).fails_with(&["already holds"]);
    // Not from the cache of compiled plugins, but from the backup's blobs.
    let digest = server.api.get("plugins/scripted").expect(200)["spec"]["digest"].take();
    let blob = digest.as_str().unwrap().replace("sha256:", "blobs/");
    assert!(restored.data_dir.join(blob).exists());
    assert_whole(&Server::start_in(restored, &[]).api, "restored");
}
