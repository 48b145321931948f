//! Creating, updating, repairing, replacing and deleting, and the annotations that hold a driver back.

use serde_json::json;

use super::rig::*;
use crate::harness::*;

#[test]
fn a_resource_is_created_updated_repaired_made_again_and_deleted() {
    let rig = Rig::start();
    let mut thing = rig.thing();
    thing["spec"]["outputs"] = json!({"tier": "/tier"});
    let created = rig.create(&thing);
    rig.manages(&created, 1);
    assert_eq!(created["status"]["outputs"], json!({"tier": "standard"}));

    rig.edit_body(json!({"size": 2}));
    ready(rig.api(), THING);
    assert_eq!(rig.rest.things()[&1]["size"], 2);

    rig.rest.things().get_mut(&1).unwrap()["size"] = 9.into();
    until("the drift is repaired", || {
        rig.rest.things()[&1]["size"] == 2
    });

    rig.rest.things().clear();
    until("it is made again", || rig.rest.ids() == [2]);
    delete(rig.api(), THING);
    assert!(rig.rest.ids().is_empty());
    assert_eq!(rig.rest.count("POST"), 2);
}

#[test]
fn defaults_that_the_server_adds_cause_no_update_and_no_write() {
    let rig = Rig::start();
    let mut thing = rig.thing();
    thing["spec"]["body"]["policy"] = r#"{"Statement": [{"Effect": "Allow"}]}"#.into();
    let created = rig.create(&thing);
    rig.rest.await_reads(3);
    assert!(
        rig.rest.things()[&1]["policy"]
            .as_str()
            .unwrap()
            .contains("Version")
    );
    assert_eq!(rig.rest.count("PUT"), 0);
    assert_eq!(rig.api().head(), revision(&created));
}

#[test]
fn a_difference_that_survives_an_update_is_retried_with_backoff_and_shown() {
    let rig = Rig::start();
    rig.create(&rig.thing());
    rig.rest.answer("PUT", (200, json!({})));
    let start = std::time::Instant::now();
    rig.edit_body(json!({"size": 2}));
    assert!(failure(rig.api(), THING, "NotConverged").contains("/size is 1, not 2"));
    until("it is retried", || rig.rest.count("PUT") >= 7);
    // Six delays that double from 75 ms.
    assert!(start.elapsed().as_millis() >= 4700);
    rig.rest.behave();
    ready(rig.api(), THING);
}

#[test]
fn a_field_that_forces_a_replacement_deletes_first_and_never_loops() {
    let rig = Rig::start();
    let mut thing = rig.thing();
    thing["spec"]["replaceOn"] = json!(["/name", "/tier"]);
    rig.create(&thing);
    rig.edit_body(json!({"name": "b"}));
    rig.manages(&ready(rig.api(), THING), 2);
    assert_eq!(rig.rest.ids(), [2]);

    // The server has one tier, whatever it is asked for.
    rig.edit_body(json!({"tier": "gold"}));
    assert!(failure(rig.api(), THING, "NotConverged").contains("/tier"));
    rig.rest.await_reads(3);
    assert_eq!((rig.rest.ids(), rig.rest.count("PUT")), (vec![3], 0));
}

#[test]
fn an_orphaned_resource_is_neither_replaced_nor_deleted() {
    let rig = Rig::start();
    let mut thing = annotated(rig.thing(), "setpoint/orphan", "yes");
    thing["spec"]["replaceOn"] = json!(["/name"]);
    rig.api().put(THING, &thing).expect(201);
    assert!(failure(rig.api(), THING, "Invalid").contains("setpoint/orphan"));
    rig.annotate("setpoint/orphan", "true");
    ready(rig.api(), THING);
    rig.edit_body(json!({"name": "b"}));
    failure(rig.api(), THING, "ReplaceForbidden");
    delete(rig.api(), THING);
    assert_eq!((rig.rest.ids(), rig.rest.count("DELETE")), (vec![1], 0));
}

#[test]
fn a_paused_object_makes_no_call_not_even_to_be_deleted() {
    for annotation in ["setpoint/paused", "crossplane.io/paused"] {
        let rig = Rig::start();
        rig.create(&rig.thing());
        rig.annotate(annotation, "true");
        assert!(failure(rig.api(), THING, "Paused").contains(annotation));
        let reads = rig.rest.count("GET");
        rig.edit_body(json!({"size": 2}));
        failure(rig.api(), THING, "Paused");
        rig.api()
            .delete(&format!("{THING}?wait=Deleted&timeout=1s"));
        rig.api().get(THING).expect(200);
        assert_eq!((rig.rest.count("GET"), rig.rest.ids()), (reads, vec![1]));
        rig.annotate(annotation, "false");
        until("it is deleted", || rig.rest.ids().is_empty());
    }
}

#[test]
fn status_expires_when_a_polled_driver_cannot_observe() {
    let rig = Rig::start();
    rig.create(&rig.thing());
    rig.rest.answer("GET", (503, json!("down")));
    let expired = await_condition(rig.api(), THING, "Ready", "status", "Unknown");
    assert_eq!(condition(&expired, "Ready")["reason"], "NotObserved");
    rig.rest.behave();
    rig.manages(&ready(rig.api(), THING), 1);
    assert_eq!(rig.rest.count("POST"), 1);
}

#[test]
fn a_resource_is_ready_when_its_description_says_so() {
    let rig = Rig::start();
    let mut thing = rig.thing();
    thing["spec"]["readyWhen"] = json!({"/state": "up"});
    rig.api().put(THING, &thing).expect(201);
    await_condition(rig.api(), THING, "Ready", "reason", "Waiting");
    rig.rest.things().get_mut(&1).unwrap()["state"] = "up".into();
    ready(rig.api(), THING);
}

#[test]
fn removing_a_driver_that_still_has_resources_is_refused_and_deletes_nothing() {
    let rig = Rig::start();
    rig.create(&rig.thing());
    rig.api()
        .delete(HTTP_DRIVER)
        .refused(409, &["in use", "httpresources"]);
    rig.api()
        .delete("definitions/httpresources.setpoint")
        .refused(409, &[]);
    rig.rest.await_reads(2);
    assert_eq!(rig.rest.ids(), [1]);
}

#[test]
fn replacing_what_holds_state_waits_for_its_plan_which_shows_the_field() {
    let rig = Rig::start();
    let mut thing = annotated(rig.thing(), "setpoint/holds-state", "true");
    thing["spec"]["replaceOn"] = json!(["/name"]);
    rig.create(&thing);
    rig.edit_body(json!({"name": "b"}));
    let held = await_condition(rig.api(), THING, "Synced", "reason", "Held");
    let id = held["status"]["heldPlan"].as_str().unwrap();
    let plan = rig.api().get(&format!("plans/{id}")).text;
    assert!(plan.contains("replace") && plan.contains("/name"), "{plan}");
    assert_eq!(rig.rest.ids(), [1]);
    rig.server.home.run(&["apply", "--plan", id]).succeeds();
    rig.manages(&ready(rig.api(), THING), 2);
}
