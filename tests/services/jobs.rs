//! One-off jobs, the pre-deploy command and cron services.

use rustix::process::Signal;
use serde_json::{Value, json};

use super::processes::machine;
use super::rig::*;
use crate::harness::*;

const JOBS: &str = "namespaces/default/jobs";

/// The spec of a Service that serves the file `built`, which its build writes, with these fields over it.
pub fn tiny(home: &Installation, fields: Value) -> Value {
    let folder = page(home, "tiny", "source");
    let commit = Repository::init(&folder, "main").commit();
    let mut spec = json!({
        "source": {"git": {"url": folder, "commit": commit}},
        "build": {"command": "printf $V > built"},
        "start": {"command": "exec busybox httpd -f -p $PORT"},
        "env": {"V": "one"},
    });
    json_patch::merge(&mut spec, &fields);
    json!({"spec": spec})
}

/// Creates `shop`, and returns it once it is live.
#[track_caller]
pub fn deploy(server: &Server, fields: Value) -> Value {
    let path = format!("{SHOP}?wait=Ready&timeout=100s");
    live(
        server
            .api
            .put(&path, &tiny(&server.home, fields))
            .expect(201),
    )
}

#[track_caller]
pub fn live(service: Value) -> Value {
    assert_eq!(condition(&service, "Ready")["status"], "True", "{service}");
    service
}

fn create(api: &Api, name: &str, mut spec: Value) -> Answer {
    spec["service"] = "shop".into();
    api.post(JOBS, &json!({"metadata": {"name": name}, "spec": spec}))
}

fn status(api: &Api, name: &str) -> Value {
    api.get(&format!("{JOBS}/{name}")).expect(200)["status"].take()
}

/// Its status, once a wait for `Ready` is over.
fn ended(api: &Api, name: &str) -> Value {
    let path = format!("{JOBS}/{name}?wait=Ready&timeout=100s");
    api.get(&path).expect(200)["status"].take()
}

fn output(api: &Api, name: &str) -> Vec<String> {
    let lines = api.get(&format!("{JOBS}/{name}/logs")).text;
    let lines = lines.lines().filter(|line| !line.is_empty());
    let text = |line: &str| {
        line.parse::<Value>().unwrap()["text"]
            .as_str()
            .map(String::from)
    };
    lines.map(|line| text(line).expect(line)).collect()
}

#[track_caller]
fn await_output(api: &Api, name: &str, lines: &[&str]) {
    until(&format!("{name} has printed {lines:?}"), || {
        output(api, name) == lines && status(api, name)["startedAt"].is_string()
    });
}

#[test]
fn a_job_runs_once_in_the_live_artifact_and_its_end_is_told() {
    let mut server = Server::start();
    let secret = json!({"spec": {"data": {"key": "s3cret"}}});
    (server.api.put("namespaces/default/secrets/db", &secret)).expect(201);
    let reference = json!({"secretRef": {"name": "db", "key": "key"}});
    deploy(&server, json!({"env": {"KEY": reference}}));
    let (api, home) = (&server.api.clone(), &server.home);

    let script = "cat built; echo \" $V $KEY\"; echo changed > built";
    for _ in 0..2 {
        let ran = home.run(&["job", "run", "shop", "--", script]);
        assert_eq!(ran.succeeds(), "one one s3cret\n");
    }
    let ran = home.run(&[
        "job",
        "run",
        "shop",
        "--",
        "sh",
        "-c",
        "echo 'a  b' >&2; exit 7",
    ]);
    assert_eq!((ran.code, &*ran.stdout), (Some(7), "a  b\n"), "{ran:?}");

    create(api, "fails", json!({"command": "exit 3"})).expect(201);
    let slow = json!({"command": "sleep 600", "timeoutSeconds": 1});
    create(api, "slow", slow).expect(201);
    let failed = ended(api, "fails");
    assert_eq!(failed["phase"], "Failed");
    assert_eq!(
        (&failed["exitCode"], &failed["deploy"]),
        (&json!(3), &json!("shop-1"))
    );
    assert!(failed["startedAt"].as_str().unwrap() <= failed["finishedAt"].as_str().unwrap());
    assert_eq!(
        condition(&json!({"status": failed}), "Stalled")["status"],
        "True"
    );
    assert_says(
        &ended(api, "slow").to_string(),
        &["Failed", "timed out after 1 s"],
    );
    (api.post(&format!("{JOBS}/fails/cancel"), &json!({}))).refused(409, &["ended already"]);
    create(api, "empty", json!({})).refused(403, &["not a cron service"]);
    let forged = json!({"command": "true", "trigger": "preDeploy"});
    create(api, "forged", forged).refused(403, &["only the Service"]);

    let long = "trap 'echo stopped; exit' TERM; echo started; while :; do sleep 1 & wait; done";
    for name in ["canceled", "interrupted"] {
        create(api, name, json!({"command": long})).expect(201);
        await_output(api, name, &["started"]);
    }
    server.crash_and_restart();
    let (api, home) = (&server.api, &server.home);
    let ran = home.run(&["job", "cancel", "canceled"]);
    assert_eq!(ran.succeeds(), "job/canceled canceled\n");
    assert_eq!(
        home.run(&["job", "logs", "canceled"]).succeeds(),
        "started\nstopped\n"
    );
    assert_eq!(status(api, "interrupted")["phase"], "Running");

    machine(home).signal(Signal::KILL);
    assert_says(
        &ended(api, "interrupted").to_string(),
        &["Failed", "not run again"],
    );
    home.run(&["job", "run", "shop", "--", "true"]).succeeds();
    assert_eq!(output(api, "interrupted"), ["started"]);
    until("no Task is left", || {
        names(&api.get("namespaces/default/tasks").expect(200)).is_empty()
    });
}

#[test]
fn a_deploy_starts_only_after_its_pre_deploy_command_and_fails_with_it() {
    let server = Server::start();
    let (api, home) = (&server.api, &server.home);
    let command =
        "echo migrating to $(cat built); case $V in bad) exit 4;; slow*) sleep 600;; esac";
    let service = deploy(&server, json!({"preDeploy": {"command": command}}));
    let site = Site::at(home, service["status"]["url"].as_str().unwrap());
    let log = |deploy: &str| api.get(&format!("{DEPLOYS}/{deploy}/logs")).text;
    assert_says(&log("shop-1"), &["migrating to one"]);

    let failed = change(api, json!({"env": {"V": "bad"}}));
    let stalled = condition(&failed, "Stalled").to_string();
    assert_says(
        &stalled,
        &["PreDeployFailed", "status 4", "shop-1 still serves"],
    );
    assert_says(&log("shop-2"), &["migrating to bad", "status 4"]);

    let slow = json!({"env": {"V": "slow"}, "preDeploy": {"timeoutSeconds": 1}});
    let stalled = condition(&change(api, slow), "Stalled").to_string();
    assert_says(&stalled, &["PreDeployFailed", "timed out after 1 s"]);

    let stuck = json!({"env": {"V": "slower"}, "preDeploy": {"timeoutSeconds": 600}});
    api.patch(SHOP, &json!({"spec": stuck})).expect(200);
    until("its Job exists", || {
        api.get(&format!("{JOBS}/shop-4-pre")).status == 200
    });
    await_output(api, "shop-4-pre", &["migrating to slower"]);
    let waiting = api.get(&format!("{DEPLOYS}/shop-4")).expect(200);
    assert_eq!(waiting["status"]["phase"], "PreDeploy");
    let instances = api.get("namespaces/default/instances").expect(200);
    assert_eq!(names(&instances), ["shop-1-0"]);
    assert_eq!(site.text("/built"), "one");

    live(change(api, json!({"env": {"V": "two"}})));
    assert_eq!(site.text("/built"), "two");
    assert_eq!(status(api, "shop-4-pre")["phase"], "Canceled");
    home.run(&["rollback", "service", "shop"]).succeeds();
    assert_eq!(site.text("/built"), "one");
    assert_eq!(
        names(&api.get(JOBS).expect(200)).len(),
        5,
        "a rollback ran it"
    );

    home.run(&["deploy", "shop", "--skip-build"]).succeeds();
    let service = api.get(SHOP).expect(200);
    let unbuilt = service["status"]["liveDeploy"].as_str().unwrap();
    assert_says(&log(unbuilt), &["migrating to one"]);
}

#[test]
fn a_workflow_goes_on_after_a_job_only_if_that_succeeds() {
    let server = Server::start();
    let (api, home) = (&server.api, &server.home);
    deploy(&server, json!({}));
    let template = home.file("migrate.yaml", include_str!("migrate.yaml"));
    home.run(&["apply", "-f", &template]).succeeds();
    let noted = || api.get("namespaces/default/secrets/migrated").status;

    (home.run(&["run", "migrate", "command=exit 3"])).fails_with(&["status 3"]);
    assert_eq!(noted(), 404);
    (home.run(&["run", "migrate", "command=test -s built"])).succeeds();
    assert_eq!(noted(), 200);
    let history = api.get(&format!("{JOBS}?fieldSelector=spec.service=shop"));
    assert_eq!(names(&history.expect(200)).len(), 2);
}

/// It has to see one tick, which takes up to a minute.
#[test]
fn a_cron_service_never_runs_twice_at_once_and_delays_a_tick_that_comes_during_a_run() {
    let mut server = Server::start();
    let command = "echo run $(cat built); case $V in one) exec sleep 600;; esac";
    let never_soon =
        json!({"type": "cron", "schedule": "0 0 29 2 *", "start": {"command": command}});
    let service = deploy(&server, never_soon);
    assert_says(&service["status"]["cron"].to_string(), &["-02-29T00:00:00"]);
    assert!(service["status"]["url"].is_null());
    let api = &server.api.clone();
    for (spec, words) in [
        (json!({"schedule": "61 * * * *"}), "the minute \"61\""),
        (json!({"schedule": "* * * *"}), "five fields"),
        (json!({"schedule": "0 0 31 2 *"}), "never run"),
        (json!({"schedule": null}), "needs one"),
        (json!({"replicas": 2}), "one at a time"),
    ] {
        api.patch(SHOP, &json!({"spec": spec}))
            .refused(403, &[words]);
    }

    create(api, "first", json!({})).expect(201);
    await_output(api, "first", &["run one"]);
    create(api, "second", json!({})).expect(201);
    live(change(
        api,
        json!({"schedule": "* * * * *", "env": {"V": "two"}}),
    ));
    server.crash_and_restart();
    let (api, home) = (&server.api, &server.home);
    let tick = eventually("a tick has come", || {
        let jobs = api.get(JOBS).expect(200);
        let scheduled = names(&jobs)
            .into_iter()
            .find(|name| name.starts_with("shop-"));
        scheduled.map(String::from)
    });
    for waiting in ["second", &tick] {
        assert_says(
            &status(api, waiting).to_string(),
            &["Pending", "the end of first"],
        );
    }
    home.run(&["job", "cancel", "first"]).succeeds();
    let runs = ["first", "second", &tick].map(|name| ended(api, name));
    for pair in runs.windows(2) {
        assert_eq!(
            (&pair[1]["phase"], &pair[1]["deploy"]),
            (&json!("Succeeded"), &json!("shop-2"))
        );
        assert!(pair[0]["finishedAt"].as_str().unwrap() <= pair[1]["startedAt"].as_str().unwrap());
    }
    assert_eq!(output(api, &tick), ["run two"]);
    let cron = api.get(SHOP).expect(200)["status"]["cron"].take();
    assert!(cron["lastRunAt"].as_str() >= runs[2]["startedAt"].as_str());
    assert!(cron["lastSuccessAt"].is_string());
    assert!(cron["nextRunAt"].as_str() > runs[2]["scheduledAt"].as_str());
    assert_eq!(home.run(&["job", "run", "shop"]).succeeds(), "run two\n");

    create(api, "long", json!({"command": "echo on; sleep 600"})).expect(201);
    await_output(api, "long", &["on"]);
    let suspended = change(api, json!({"suspended": true}));
    assert!(suspended["status"]["cron"]["nextRunAt"].is_null());
    assert_eq!(ended(api, "long")["phase"], "Canceled");
    home.run(&["job", "run", "shop"]).fails_with(&["suspended"]);
    let resumed = live(change(api, json!({"suspended": false})));
    assert!(resumed["status"]["cron"]["nextRunAt"].is_string());
}
