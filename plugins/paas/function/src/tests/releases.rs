use setpoint_sdk::prelude::*;

use super::simulation::{Simulation, hosted};

#[test]
fn a_deploy_takes_four_passes_and_drops_the_old_instances_last() {
    let mut sim = Simulation::live(hosted());
    sim.set_mode("ok");
    for _ in 0..3 {
        sim.round();
        assert_eq!(
            (sim.ready().status, &*sim.ready().reason),
            (Truth::False, "Deploying")
        );
        assert!(sim.is_ready("Instance/shop-1-0"));
    }
    sim.pass();
    assert_eq!(sim.ready().status, Truth::True);
    assert_eq!(sim.names("Instance"), ["shop-2-0"]);
    assert_eq!(sim.deploy("shop-1")["phase"], "Superseded");
    assert_eq!(sim.status()["url"], "https://shop.default.localhost");
}

#[test]
fn each_change_of_the_spec_makes_one_deploy_and_replicas_only_scale() {
    let mut sim = Simulation::live(hosted());
    for (field, value) in [
        ("env", json!({"A": 1})),
        ("env", json!({})),
        ("replicas", json!(3)),
    ] {
        sim.edit(field, value);
        sim.settle();
    }
    assert_eq!(sim.names("Deploy"), ["shop-1", "shop-2", "shop-3"]);
    assert_eq!(sim.status()["replicas"], 3);
    sim.edit("replicas", json!(0));
    sim.settle();
    assert!(sim.names("Instance").is_empty() && sim.ready().status == Truth::True);
}

#[test]
fn a_deploy_that_exists_before_the_first_pass_stands_for_the_spec() {
    let mut sim = Simulation::new(hosted());
    sim.request("z", json!({"commit": "aaa"}));
    sim.request("a", json!({"commit": "bbb"}));
    sim.settle();
    assert_eq!(sim.names("Deploy"), ["a", "z"]);
    assert_eq!(sim.deploy("z")["phase"], "Canceled");
    assert_eq!(
        (&sim.status()["commit"], sim.builds_run),
        (&json!("bbb"), 1)
    );
}

#[test]
fn a_lost_write_of_the_services_status_makes_no_second_deploy() {
    let mut sim = Simulation::new(hosted());
    sim.pass();
    sim.service["status"] = json!({});
    sim.settle();
    assert_eq!(sim.names("Deploy"), ["shop-1"]);
}

#[test]
fn a_failed_deploy_stalls_and_the_old_one_serves_on() {
    for (mode, why) in [
        ("nobuild", "exit status 1"),
        ("crash", "keeps exiting"),
        ("hang", "within 60s"),
    ] {
        let mut sim = Simulation::live(hosted());
        sim.set_mode(mode);
        sim.settle();
        let message = &sim.ready().message;
        assert!(
            sim.is_stalled() && message.contains(why) && message.contains("shop-1 still serves"),
            "{message}"
        );
        assert_eq!(sim.names("Instance"), ["shop-1-0"]);
        assert_eq!(sim.names("Build"), ["shop-1", "shop-2"]);
    }
}

#[test]
fn a_live_instances_health_is_the_services_and_the_deploys() {
    let mut sim = Simulation::live(hosted());
    for truth in [Truth::False, Truth::Unknown, Truth::True] {
        sim.report("Instance/shop-1-0", truth);
        sim.pass();
        assert!(sim.ready().status == truth && !sim.is_stalled());
        assert_eq!(
            sim.deploy("shop-1")["conditions"][0]["status"],
            json!(truth)
        );
    }
    assert_eq!((sim.names("Deploy").len(), sim.builds_run), (1, 1));
}

#[test]
fn time_without_an_observer_never_fails_a_deploy() {
    let mut sim = Simulation::new(hosted());
    sim.round();
    sim.pass();
    sim.report("Instance/shop-1-0", Truth::Unknown);
    for _ in 0..3 {
        sim.now += 30_000;
        sim.pass();
        assert_eq!(sim.ready().status, Truth::Unknown);
    }
    sim.report("Instance/shop-1-0", Truth::False);
    sim.pass();
    sim.settle();
    assert_eq!(sim.deploy("shop-1")["phase"], "Live");
}

#[test]
fn a_rollback_needs_no_build_and_a_wrong_one_changes_nothing() {
    let mut sim = Simulation::live(hosted());
    sim.set_mode("site");
    sim.settle();
    assert_eq!(sim.gateway["site"]["dir"], "dist");
    assert_eq!(sim.status()["rollbackTarget"], "shop-1");
    sim.request("back", json!({"rollbackTo": "shop-1"}));
    sim.request("wrong", json!({"rollbackTo": "nothing"}));
    sim.settle();
    assert_eq!(
        (&sim.gateway["instances"], sim.builds_run),
        (&json!(["back-0"]), 2)
    );
    assert_eq!(sim.status()["rollbackTarget"], "shop-2");
    assert_eq!(sim.deploy("wrong")["phase"], "Failed");
    assert_eq!(sim.ready().status, Truth::True);
}

#[test]
fn a_commit_of_an_image_is_refused() {
    let mut sim = Simulation::live(json!({"source": {"image": "nginx"}}));
    sim.request("wrong", json!({"commit": "aaa"}));
    sim.settle();
    assert_eq!(sim.deploy("wrong")["reason"], "Refused");
    assert_eq!(sim.status()["liveDeploy"], "shop-1");
}

#[test]
fn a_new_deploy_waits_for_its_secret_and_a_live_one_serves_without() {
    let mut sim = Simulation::live(hosted());
    sim.edit(
        "env",
        json!({"DB": {"secretRef": {"name": "db", "key": "url"}}}),
    );
    sim.settle();
    assert!(sim.ready().message.contains("Secret \"db\"") && !sim.is_stalled());
    sim.secrets.insert("db".into(), json!({}));
    sim.settle();
    assert!(sim.ready().message.contains("key \"url\"") && sim.builds_run == 1);
    sim.secrets.insert("db".into(), json!({"url": "***"}));
    sim.settle();
    sim.secrets.clear();
    sim.settle();
    assert!(sim.ready().status == Truth::True && sim.ready().message.contains("Secret \"db\""));
}

#[test]
fn deleting_the_live_record_or_its_build_changes_nothing_that_serves() {
    let mut sim = Simulation::live(hosted());
    sim.head = Some("c2".into());
    sim.objects.remove("Deploy/shop-1");
    sim.objects.remove("Build/shop-1");
    sim.settle();
    assert!(sim.is_ready("Instance/shop-1-0") && sim.ready().status == Truth::True);
    assert_eq!(sim.objects["Build/shop-1"]["status"]["commit"], "c1");
    assert!(sim.names("Deploy").is_empty());
}

#[test]
fn a_worker_has_no_route_and_must_stay_up_to_go_live() {
    let mut sim = Simulation::live(hosted());
    sim.edit("type", json!("worker"));
    while sim.round() {}
    assert_eq!(sim.deploy("shop-2")["phase"], "Starting");
    sim.settle();
    assert_eq!(sim.deploy("shop-2")["phase"], "Live");
    assert!(sim.names("Route").is_empty() && sim.status()["url"].is_null());
}

#[test]
fn a_private_service_that_turns_public_is_not_tried_as_a_canary() {
    let mut sim = Simulation::live(json!({"type": "private", "source": {"hosted": {}}}));
    sim.edit("type", json!("web"));
    sim.edit("canary", json!({"weight": 10}));
    sim.settle();
    assert_eq!(sim.deploy("shop-2")["phase"], "Live");
}

#[test]
fn old_builds_and_records_are_collected() {
    let mut sim = Simulation::live(hosted());
    for number in 2..=60 {
        sim.edit(
            "env",
            json!({"N": number, "MODE": if number > 55 { "nobuild" } else { "ok" }}),
        );
        sim.settle();
    }
    assert_eq!(
        sim.names("Build"),
        [50, 51, 52, 53, 54, 55, 58, 59, 60].map(|number| format!("shop-{number}"))
    );
    assert_eq!(sim.names("Deploy").len(), 50);
    assert!(sim.deploy("shop-49")["build"].is_null());
}
