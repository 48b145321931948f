//! Whatever is killed, the status tells the truth and the service comes back.

use rustix::process::Signal;
use serde_json::json;

use super::processes::{apps, machine, processes};
use super::rig::*;
use crate::harness::*;

fn watch_shop(api: &Api, since: u64) -> Stream {
    api.watch(&format!(
        "namespaces/default/services?watch=true&since={since}"
    ))
}

fn await_ready(watch: &mut Stream, status: &str) {
    while condition(&watch.change().data, "Ready")["status"] != status {}
}

#[test]
fn a_killed_app_turns_ready_false_on_a_watch_and_comes_back_unasked() {
    let (server, site) = running_shop();
    let id = site.text("/id");
    let mut watch = watch_shop(&server.api, server.api.head());
    apps(&server.home)[0].signal(Signal::KILL);
    await_ready(&mut watch, "False");
    await_ready(&mut watch, "True");
    assert_ne!(site.text("/id"), id);
    assert_eq!(deploy_count(&server.api), 1);
}

#[test]
fn the_site_outlives_a_killed_control_plane_whose_successor_adopts_it() {
    let (mut server, site) = running_shop();
    let (id, before) = (site.text("/id"), server.api.head());
    let labelled = server
        .api
        .patch(SHOP, &json!({"metadata": {"labels": {"team": "a"}}}))
        .expect(200);
    server.stop(Signal::KILL);
    assert_eq!(Site::at(&server.home, &site.url).text("/id"), id);

    server.resume();
    let service = server.api.get(&format!("{SHOP}?wait=Ready")).expect(200);
    assert_eq!(service["metadata"]["labels"]["team"], "a");
    assert_eq!(condition(&service, "Ready")["status"], "True");
    assert_eq!(
        watch_shop(&server.api, before).change().id,
        Some(revision(&labelled))
    );
    assert_eq!((site.text("/id"), apps(&server.home).len()), (id, 1));
    assert_eq!(
        up(&server.home, &app(&server.home, "shop", "two")).text("/"),
        "two"
    );
}

#[test]
fn a_killed_machine_is_replaced_and_leaves_no_orphan() {
    let (server, site) = running_shop();
    let (id, before) = (site.text("/id"), processes(&server.home));
    let mut watch = watch_shop(&server.api, server.api.head());
    machine(&server.home).signal(Signal::KILL);
    until("its processes are gone", || {
        !before.iter().any(|process| process.is_running())
    });
    while condition(&watch.change().data, "Ready")["status"] == "True" {}
    await_ready(&mut watch, "True");
    assert_ne!(site.text("/id"), id);
    assert_eq!(
        (apps(&server.home).len(), deploy_count(&server.api)),
        (1, 1)
    );
}

#[test]
fn a_silent_machine_turns_the_tree_unknown_until_it_speaks_again() {
    let (server, site) = running_shop();
    let (id, machine) = (site.text("/id"), machine(&server.home));
    let tree = [
        "namespaces/default/instances/shop-1-0",
        "namespaces/default/deploys/shop-1",
        SHOP,
    ];
    for (signal, status) in [(Signal::STOP, "Unknown"), (Signal::CONT, "True")] {
        machine.signal(signal);
        for path in tree {
            await_condition(&server.api, path, "Ready", status);
        }
    }
    assert_eq!((site.text("/id"), apps(&server.home).len()), (id, 1));
}

#[test]
fn describe_shows_a_failed_builds_output_once() {
    let (server, _) = running_shop();
    let command = "echo $((6 * 7))-failures; exit 1";
    change(&server.api, json!({"build": {"command": command}}));
    let shown = server.home.run(&["describe", "service", "shop"]).succeeds();
    assert_eq!(shown.matches("42-failures").count(), 1, "{shown}");
}
