//! A Deploy's life: its record, and the ways to end, repeat, pause and keep it.

use rustix::process::Signal;
use serde_json::{Value, json};

use super::processes::{apps, machine, running};
use super::rig::*;
use crate::harness::*;

const HUNG: &str = "echo still compiling; exec tail -f /dev/null";

fn begin(api: &Api, spec: Value) -> String {
    let generation =
        api.patch(SHOP, &json!({"spec": spec})).expect(200)["metadata"]["generation"].clone();
    eventually("the change has a Deploy", || {
        let status = &api.get(SHOP).expect(200)["status"];
        (status["observedGeneration"] == generation)
            .then(|| status["latestDeploy"].as_str().unwrap().into())
    })
}

fn await_phase(api: &Api, name: &str, phase: &str) -> Value {
    eventually(&format!("{name} is {phase}"), || {
        Some(deploy(api, name)).filter(|deploy| deploy["status"]["phase"] == phase)
    })
}

fn builds(api: &Api, namespace: &str) -> usize {
    names(
        &api.get(&format!("namespaces/{namespace}/builds"))
            .expect(200),
    )
    .len()
}

#[test]
fn a_deploy_past_its_deadline_fails_with_an_event_and_a_newer_one_overtakes_a_stuck_one() {
    let (server, site) = running_shop();
    let (home, api) = (&server.home, &server.api);
    let since = api.head();
    let failed = change(
        api,
        json!({"build": {"command": HUNG}, "deployTimeoutSeconds": 2}),
    );
    assert_eq!(condition(&failed, "Stalled")["reason"], "TimedOut");
    let events = api.get(&format!("events?since={since}")).expect(200);
    let is_told = |event: &Value| event["kind"] == "Deploy" && event["reason"] == "TimedOut";
    assert!(
        events["items"].as_array().unwrap().iter().any(is_told),
        "{events}"
    );
    until("the build is stopped", || running(home, "tail").is_empty());
    assert_eq!(site.text("/"), "one");

    let stuck = begin(
        api,
        json!({"env": {"TRY": 2}, "deployTimeoutSeconds": null}),
    );
    until("the build runs", || running(home, "tail").len() == 1);
    let live = change(api, json!({"build": {"command": "printf two > VERSION"}}));
    assert_eq!(site.text("/"), "two");
    let stuck = deploy(api, &stuck);
    assert_eq!(stuck["status"]["phase"], "Canceled");
    assert_says(
        &stuck["status"]["message"].to_string(),
        &["newer Deploy shop-4"],
    );
    until("the build is stopped", || running(home, "tail").is_empty());

    let record = deploy(api, "shop-4");
    assert_eq!(record["spec"]["trigger"], "update");
    assert_eq!(record["status"]["commit"], live["status"]["commit"]);
    let timings = record["status"]["timings"].as_array().unwrap();
    let phases: Vec<_> = timings
        .iter()
        .map(|timing| {
            (
                timing["phase"].as_str().unwrap(),
                timing["milliseconds"].is_u64(),
            )
        })
        .collect();
    assert_eq!(
        phases,
        [("Building", true), ("Starting", true), ("Live", false)]
    );
}

#[test]
fn cancel_ends_a_deploy_whose_builder_is_hung_or_silent_and_the_next_one_succeeds() {
    let (server, site) = running_shop();
    let (home, api) = (&server.home, &server.api);
    let hung = begin(
        api,
        json!({"build": {"command": format!("trap '' TERM; {HUNG}")}}),
    );
    until("the build runs", || running(home, "tail").len() == 1);
    assert_says(
        &home.run(&["cancel", "shop"]).succeeds(),
        &[&hung, "canceled"],
    );
    assert_eq!(deploy(api, &hung)["status"]["phase"], "Canceled");
    until("the build is stopped", || running(home, "tail").is_empty());
    assert_says(
        &home.run(&["logs", "deploy", &hung, "--build"]).succeeds(),
        &["still compiling"],
    );
    assert_says(
        &await_condition(api, SHOP, "Stalled", "True"),
        &["canceled", "shop-1 still serves"],
    );

    let silent = begin(api, json!({"env": {"TRY": 2}}));
    until("the build runs", || running(home, "tail").len() == 1);
    let machine = machine(home);
    machine.signal(Signal::STOP);
    let answer = api.post(&format!("{DEPLOYS}/{silent}/cancel"), &json!({}));
    machine.signal(Signal::CONT);
    assert_eq!(answer.expect(200)["status"]["phase"], "Canceled");

    change(api, json!({"build": {"command": "printf two > VERSION"}}));
    assert_eq!(site.text("/"), "two");
    until("the build is stopped", || running(home, "tail").is_empty());
    api.post(&format!("{DEPLOYS}/shop-4/cancel"), &json!({}))
        .refused(409, &["is Live"]);
}

#[test]
fn every_deploy_resumes_or_ends_after_the_control_plane_or_the_whole_server_is_killed() {
    let (mut server, site) = running_shop();
    for (version, reboots) in [("two", false), ("three", true)] {
        let overtaken = begin(&server.api, json!({"build": {"command": HUNG}}));
        let command = format!("sleep 2; printf {version} > VERSION");
        let name = begin(&server.api, json!({"build": {"command": command}}));
        until("the build runs", || {
            !running(&server.home, "sleep").is_empty()
        });
        server.stop(Signal::KILL);
        if reboots {
            let machine = machine(&server.home);
            machine.signal(Signal::KILL);
            until("the machine is gone", || !machine.is_running());
        }
        server.resume();
        await_phase(&server.api, &name, "Live");
        assert_eq!(
            deploy(&server.api, &overtaken)["status"]["phase"],
            "Canceled"
        );
        assert_eq!(site.text("/"), version);
    }
}

#[test]
fn restart_suspend_and_resume_need_no_build_and_a_change_can_wait_for_the_next_deploy() {
    let (server, site) = running_shop();
    let (home, api) = (&server.home, &server.api);
    let mode = || site.get("/env").expect(200)["MODE"].clone();
    let later = json!({"metadata": {"annotations": {"setpoint/deploy-later": "2"}}, "spec": {"env": {"MODE": "new"}}});
    api.patch(&format!("{SHOP}?wait=Ready"), &later).expect(200);
    let scaled = change(api, json!({"replicas": 2}));
    assert_eq!(condition(&scaled, "Ready")["reason"], "NotDeployed");
    assert_eq!(deploy_count(api), 1);
    change(api, json!({"replicas": 1}));
    until("one instance is left", || apps(home).len() == 1);

    let id = site.text("/id");
    home.run(&["restart", "shop"]).succeeds();
    assert!(site.text("/id") != id && mode().is_null());
    assert_says(
        &await_condition(api, SHOP, "Ready", "False"),
        &["not deployed yet"],
    );
    home.run(&["deploy", "service", "shop", "--skip-build"])
        .succeeds();
    assert_eq!(mode(), "new");
    await_condition(api, SHOP, "Ready", "True");

    home.run(&["suspend", "shop"]).succeeds();
    assert_eq!(site.get("/").status, 503);
    until("the instances are gone", || apps(home).is_empty());
    home.run(&["restart", "shop"]).fails_with(&["suspended"]);
    home.run(&["resume", "shop"]).succeeds();
    assert_eq!(mode(), "new");
    assert_eq!(live_deploy(api)["spec"]["trigger"], "resume");
    assert_eq!(builds(api, "default"), 1);

    // The annotation held one generation, so this change deploys by itself.
    change(api, json!({"env": {"MODE": "newer"}}));
    assert_eq!(mode(), "newer");
    let later = json!({"metadata": {"annotations": {"setpoint/deploy-later": "true"}}, "spec": {"build": {"command": "true"}}});
    api.patch(SHOP, &later).expect(200);
    home.run(&["deploy", "shop", "--skip-build"])
        .fails_with(&["spec.build has changed"]);
}

#[test]
fn without_auto_deploy_a_push_or_a_new_head_is_stored_until_a_deploy_is_asked_for() {
    let server = Server::start();
    let (home, api) = (&server.home, &server.api);
    let work = Repository::init(page(home, "work", "one"), "main");
    let push = || work.git(&["push", &remote(api, "shop"), "main"]);
    push().succeeds();
    let service = change(api, json!({"autoDeploy": false}));
    let site = Site::at(home, service["status"]["url"].as_str().unwrap());
    page(home, "work", "two");
    work.commit();
    assert_says(&push().stderr, &["is stored", "autoDeploy is off"]);
    assert_eq!(deploy_count(api), 1);
    change(api, json!({"env": {"A": 1}}));
    assert_eq!(site.text("/"), "one");
    home.run(&["deploy", "shop"]).succeeds();
    assert_eq!(site.text("/"), "two");
    assert_eq!(up(home, &page(home, "shop", "three")).text("/"), "three");

    change(
        api,
        json!({"source": {"hosted": null, "git": {"url": work.0}}}),
    );
    page(home, "work", "four");
    let commit = work.commit();
    change(api, json!({"env": {"A": 2}}));
    assert_eq!(site.text("/"), "two");
    assert!(names(&api.get("namespaces/default/branches").expect(200)).is_empty());
    change(api, json!({"autoDeploy": true}));
    until("the stored head is live", || {
        api.get(SHOP).expect(200)["status"]["commit"] == commit
    });
}

#[test]
fn retention_is_per_service_so_production_rolls_back_after_any_number_of_staging_deploys() {
    let server = Server::start();
    let (home, api) = (&server.home, &server.api);
    let site = up(home, &page(home, "shop", "page"));
    let stamp = "mkdir dist; cat /proc/sys/kernel/random/uuid > dist/index.html";
    let build = json!({"command": stamp, "publishDir": "dist"});
    change(api, json!({"build": build, "retain": 2}));
    let built = site.text("/");
    for number in 3..=4 {
        change(api, json!({"env": {"N": number}}));
    }
    api.put("namespaces/staging", &json!({})).expect(201);
    home.run(&["up", &page(home, "shop", "page"), "-n", "staging"])
        .succeeds();
    for number in 0..8 {
        let spec = json!({"spec": {"retain": 1, "env": {"N": number}}});
        api.patch(
            "namespaces/staging/services/shop?wait=Ready&timeout=100s",
            &spec,
        )
        .expect(200);
    }
    until("old builds are collected", || {
        (builds(api, "staging"), builds(api, "default")) == (2, 3)
    });

    assert_ne!(site.text("/"), built);
    home.run(&["rollback", "service", "shop", "--to", "shop-2"])
        .succeeds();
    assert_eq!(site.text("/"), built);
    home.run(&["rollback", "service", "shop", "--to", "shop-1"])
        .fails_with(&["still has its build"]);
}

#[test]
fn a_dead_deploy_never_reads_healthy_and_requests_find_its_restarted_instance() {
    let (server, site) = running_shop();
    let (home, api) = (&server.home, &server.api);
    // On a busy machine, a quick restart can be over before the loop looks.
    let slow = json!({"command": "sleep 3; exec node server.js"});
    change(api, json!({"start": slow}));
    until("the first instance is gone", || apps(home).len() == 1);
    let (id, address) = (site.text("/id"), site.text("/address"));
    let mut watch = api.watch(&format!("{DEPLOYS}?watch=true&since={}", api.head()));
    apps(home)[0].signal(Signal::KILL);
    let dead = watch.change().data;
    assert_eq!(dead["status"]["phase"], "Live");
    assert_eq!(condition(&dead, "Ready")["status"], "False");
    assert_says(&dead["status"]["message"].to_string(), &["SIGKILL"]);
    while condition(&watch.change().data, "Ready")["status"] != "True" {}
    assert!(site.text("/id") != id && site.text("/address") != address);
    assert_eq!(deploy_count(api), 2);
}

#[test]
fn a_worker_gets_its_whole_grace_between_sigterm_and_sigkill() {
    let server = Server::start();
    let (home, api) = (&server.home, &server.api);
    let work = Repository::init(page(home, "work", ""), "main");
    let job =
        "trap 'sleep 11; echo finished-$((6 * 7)); exec tail -f /dev/null' TERM; sleep 1000 & wait";
    let spec = json!({"type": "worker", "source": {"git": {"url": work.0}}, "start": {"command": job}, "shutdownGraceSeconds": 16});
    api.put(&format!("{SHOP}/spec?wait=Ready&timeout=100s"), &spec)
        .expect(201);
    change(api, json!({"start": {"command": "sleep 1000"}}));
    let old = "namespaces/default/instances/shop-1-0";
    until("the old worker is killed", || api.get(old).status == 404);
    assert!(running(home, "tail").is_empty());
    assert_says(
        &home.run(&["logs", "deploy", "shop-1"]).succeeds(),
        &["finished-42"],
    );
}
