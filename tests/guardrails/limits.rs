//! Quotas and resources at run time.

use serde_json::{Value, json};

use super::rig::*;
use crate::harness::*;

const QUOTA: &str = "namespaces/default/quotas/default";

fn hog(mebibytes: u32) -> String {
    format!("python3 -c 'b\"x\" * ({mebibytes} << 20)'")
}

fn lacks_cgroups(rig: &Rig) -> bool {
    let lacks = !(rig.server.home.run(&["doctor"]).stdout).contains("limits are in force");
    if lacks {
        assert!(std::env::var_os("CI").is_none(), "no cgroups");
        eprintln!("skipped: no cgroups");
    }
    lacks
}

/// Starts a script in the agent, whose answer may never come.
fn set_off(agent: &Agent, script: &str) {
    agent.0.get(&Agent::request("sh", &[("script", script)]));
}

#[track_caller]
fn assert_failed(rig: &Rig, name: &str, reason: &str, words: &[&str]) {
    let service = rig.settled("default", name);
    assert_eq!(condition(&service, "Ready")["reason"], reason, "{service}");
    let deploy = service["status"]["latestDeploy"].as_str().unwrap();
    let path = format!("namespaces/default/deploys/{deploy}");
    let status = &rig.server.api.get(&path).expect(200)["status"];
    assert_eq!([&status["phase"], &status["reason"]], ["Failed", reason]);
    assert_says(status["message"].as_str().unwrap(), words);
    until("the log says so", || {
        rig.logs("default", name).contains(words[0])
    });
}

#[track_caller]
fn await_kill(rig: &Rig, name: &str, reason: &str, words: &[&str]) {
    let message = await_condition(&rig.server.api, &service("default", name), reason, "True");
    assert_says(&message, words);
    until("the log says so", || {
        rig.logs("default", name).contains(words[0])
    });
    rig.ready("default", name);
}

#[test]
fn a_kill_for_memory_is_reported_as_that_and_names_the_limit() {
    let rig = Rig::start(&[]);
    if lacks_cgroups(&rig) {
        return;
    }
    let small = json!({"memory": "64Mi"});
    rig.create(
        "default",
        "greedy",
        json!({"resources": small, "start": {"command": hog(200)}}),
    );
    rig.create("default", "web", json!({"resources": small}));
    rig.create("default", "unbounded", json!({}));
    assert_failed(
        &rig,
        "greedy",
        "OutOfMemory",
        &["out of memory", "limit is 64 MiB"],
    );

    // The kernel picks the child, and the app itself would live on.
    set_off(&rig.agent("default", "web"), &hog(200));
    await_kill(
        &rig,
        "web",
        "OutOfMemory",
        &["out of memory", "limit is 64 MiB"],
    );

    let unbounded = rig.agent("default", "unbounded");
    assert_eq!(unbounded.ask("sh", &[("script", &hog(400))]), "");
    enforce(&rig.server.api, QUOTA, json!({"memory": "256Mi"}));
    set_off(&unbounded, &hog(400));
    await_kill(
        &rig,
        "unbounded",
        "OutOfMemory",
        &["out of memory", "quota is 256 MiB"],
    );
    rig.create(
        "default",
        "built",
        json!({"replicas": 0, "build": {"command": hog(400)}}),
    );
    assert_failed(
        &rig,
        "built",
        "OutOfMemory",
        &["out of memory", "quota is 256 MiB"],
    );
}

#[test]
fn a_full_namespace_is_lent_the_memory_for_a_roll_and_a_lowered_limit_holds_at_once() {
    let rig = Rig::start(&[]);
    if lacks_cgroups(&rig) {
        return;
    }
    let (api, full) = (
        &rig.server.api,
        json!({"instances": 1, "cpu": 4, "memory": "128Mi"}),
    );
    enforce(api, QUOTA, full.clone());
    let command =
        "exec python3 -c 'ballast = b\"x\" * (70 << 20); exec(open(\"agent.py\").read())'";
    rig.create("default", "web", json!({"start": {"command": command}}));
    let web = rig.agent("default", "web");
    let roll = |version: &str| {
        let path = format!("{}?wait=Ready&timeout=100s", service("default", "web"));
        api.patch(&path, &json!({"spec": {"env": {"VERSION": version}}}))
            .expect(200);
        assert!(web.ask("me", &[]).starts_with(version));
    };
    roll("two");
    assert!(!rig.logs("default", "web").contains("out of memory"));

    let hold = "python3 -c 'import os, time; held = b\"x\" * (80 << 20); os.fork() or time.sleep(1000)' >/dev/null 2>&1";
    let words = ["out of memory", "quota is 128 MiB"];
    let await_loan_ended = || {
        until("the old instance is gone", || {
            names(&api.get("namespaces/default/instances").expect(200)).len() == 1
        })
    };
    await_loan_ended();
    set_off(&web, hold);
    await_kill(&rig, "web", "OutOfMemory", &words);

    enforce(api, QUOTA, json!({"memory": "1Gi"}));
    roll("three");
    await_loan_ended();
    assert_eq!(web.ask("sh", &[("script", hold)]), "");
    enforce(api, QUOTA, full);
    await_kill(&rig, "web", "OutOfMemory", &words);
}

#[test]
fn cpu_is_rationed_for_an_instance_and_for_its_namespace() {
    let rig = Rig::start(&[]);
    if lacks_cgroups(&rig) {
        return;
    }
    rig.create("default", "half", json!({"resources": {"cpu": "0.4"}}));
    rig.create("default", "unbounded", json!({}));
    // A busy machine only lowers the share.
    let share = |name| {
        let script = "python3 -Sc 'from time import *\ncpu, start = process_time(), monotonic()\n\
                      while monotonic() < start + 1.5: pass\nprint((process_time() - cpu) / (monotonic() - start))'";
        let share = rig.agent("default", name).ask("sh", &[("script", script)]);
        share.parse::<f64>().unwrap()
    };
    assert!(share("half") < 0.5);
    rig.ready("default", "unbounded");
    enforce(&rig.server.api, QUOTA, json!({"cpu": "150m"}));
    assert!(share("unbounded") < 0.22 && share("half") < 0.22);
}

#[test]
fn whatever_fills_the_disk_is_stopped_and_told_so_and_its_files_go() {
    let rig = Rig::start(&[]);
    enforce(&rig.server.api, QUOTA, json!({"scratch": "20Mi"}));
    let fill = |file: &str| format!("head -c 30M /dev/zero > {file}");
    let words = ["out of disk space", "quota of 20 MiB"];
    for (name, script) in [
        ("checkout", fill("big")),
        ("cache", fill("/cache/big")),
        ("endless", format!("{}; sleep 1000", fill("/tmp/big"))),
    ] {
        rig.create("default", name, json!({"build": {"command": script}}));
        assert_failed(&rig, name, "OutOfDisk", &words);
    }

    let file = rig.server.home.file("large/big", vec![1; 30 << 20]);
    let large = Repository::init(file.strip_suffix("/big").unwrap(), "main");
    rig.create(
        "default",
        "fetched",
        json!({"source": {"git": {"url": large.0}}}),
    );
    assert_failed(&rig, "fetched", "OutOfDisk", &words);

    let hidden = "exec 3>/tmp/big; rm /tmp/big; head -c 30M /dev/zero >&3; sleep 1000";
    rig.create("default", "bystander", json!({}));
    for (name, script) in [("overlay", fill("/app/big")), ("hidden", hidden.into())] {
        rig.create("default", name, json!({}));
        set_off(&rig.agent("default", name), &script);
        await_kill(&rig, name, "OutOfDisk", &words);
    }
    assert_eq!(
        condition(&rig.ready("default", "bystander"), "OutOfDisk"),
        &Value::Null
    );
}

#[test]
fn a_build_past_the_quota_waits_its_turn() {
    let rig = Rig::start(&[]);
    let api = &rig.server.api;
    enforce(api, QUOTA, json!({"builds": 1}));
    let build = |command| json!({"replicas": 0, "build": {"command": command}});
    rig.create(
        "default",
        "first",
        build("echo $((6 * 7))-running; sleep 1000"),
    );
    until("the first runs", || {
        rig.logs("default", "first").contains("42-running")
    });
    rig.create("default", "second", build("true"));
    until("the second waits", || {
        api.get(&service("default", "second"))
            .text
            .contains("its turn")
    });
    enforce(api, QUOTA, json!({"builds": 2}));
    rig.ready("default", "second");
}
