use setpoint_sdk::prelude::*;

use super::simulation::{Simulation, followed};

fn push(sim: &mut Simulation, head: &str) {
    sim.head = Some(head.into());
    sim.settle();
}

#[test]
fn each_new_head_makes_one_deploy() {
    let mut sim = Simulation::live(followed());
    push(&mut sim, "c2");
    assert_eq!(sim.names("Deploy"), ["shop-1", "shop-2"]);
    assert_eq!(sim.status()["commit"], "c2");
}

#[test]
fn a_branch_that_lags_behind_a_deploy_makes_none() {
    let mut sim = Simulation::new(followed());
    sim.pass();
    sim.realize("Branch/shop");
    sim.head = Some("c2".into());
    sim.realize("Build/shop-1");
    sim.pass();
    sim.pass();
    sim.settle();
    assert_eq!(sim.names("Deploy"), ["shop-1"]);
}

#[test]
fn a_rollback_or_a_failure_holds_until_the_next_head() {
    let mut sim = Simulation::live(followed());
    push(&mut sim, "c2");
    sim.request("back", json!({"rollbackTo": "shop-1"}));
    sim.settle();
    assert_eq!(sim.status()["commit"], "c1");
    sim.set_mode("nobuild");
    sim.settle();
    assert_eq!(sim.names("Deploy").len(), 4);
    push(&mut sim, "c3");
    assert_eq!(sim.names("Deploy").len(), 5);
}

#[test]
fn a_source_that_comes_back_deploys_even_at_the_same_head() {
    let mut sim = Simulation::live(followed());
    sim.head = None;
    sim.set_mode("ok");
    sim.settle();
    assert!(sim.is_stalled());
    push(&mut sim, "c1");
    assert_eq!(sim.status()["liveDeploy"], "shop-3");
}

#[test]
fn a_head_that_could_not_be_fetched_is_tried_again() {
    let mut sim = Simulation::live(followed());
    sim.head = Some("c2".into());
    sim.realize("Branch/shop");
    sim.head = None;
    sim.settle();
    push(&mut sim, "c2");
    assert_eq!(sim.status()["commit"], "c2");
}

#[test]
fn a_pinned_commit_is_not_followed() {
    let mut spec = followed();
    spec["source"]["commit"] = "abc".into();
    let sim = Simulation::live(spec);
    assert!(sim.names("Branch").is_empty() && sim.status()["commit"] == "abc");
}
