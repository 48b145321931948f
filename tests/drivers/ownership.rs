//! Importing and observing what exists, and whose it is.

use serde_json::json;

use super::rest::Point;
use super::rig::*;
use crate::harness::*;

const THEIRS: &str = "namespaces/other/httpresources/thing";

#[test]
fn what_exists_is_taken_over_only_when_an_annotation_names_it() {
    for annotation in ["setpoint/external-id", "crossplane.io/external-name"] {
        let rig = Rig::start();
        rig.rest.add(json!({"name": "a", "size": 5}));
        rig.api().put(THING, &rig.findable_thing()).expect(201);
        assert!(failure(rig.api(), THING, "AlreadyExists").contains("setpoint/external-id"));
        delete(rig.api(), THING);
        assert_eq!(rig.rest.things()[&1]["size"], 5);

        rig.manages(&rig.create(&annotated(rig.thing(), annotation, "1")), 1);
        assert_eq!(rig.rest.things()[&1]["size"], 1);
        rig.annotate(annotation, "2");
        failure(rig.api(), THING, "ExternalIdChanged");
        rig.annotate(annotation, ());
        delete(rig.api(), THING);
        assert_eq!((rig.rest.ids(), rig.rest.count("POST")), (vec![], 0));
    }
}

#[test]
fn an_import_of_nothing_creates_nothing_and_an_import_that_does_not_fit_destroys_nothing() {
    let rig = Rig::start();
    let mut thing = annotated(rig.thing(), "setpoint/external-id", "1");
    thing["spec"]["replaceOn"] = json!(["/name"]);
    rig.api().put(THING, &thing).expect(201);
    failure(rig.api(), THING, "NotFound");
    rig.rest.add(json!({"name": "precious"}));
    assert!(failure(rig.api(), THING, "NotConverged").contains("precious"));
    assert_eq!(rig.rest.count("POST") + rig.rest.count("DELETE"), 0);
}

#[test]
fn an_object_that_only_observes_shows_the_difference_and_changes_nothing() {
    let rig = Rig::start();
    rig.rest.add(json!({"name": "a", "size": 5}));
    let observer = rig.create(&annotated(
        rig.findable_thing(),
        "setpoint/observe-only",
        "true",
    ));
    let drifted = condition(&observer, "Drifted")["message"].as_str().unwrap();
    assert!(drifted.contains("/size is 5, not 1"));
    delete(rig.api(), THING);
    for method in ["POST", "PUT", "DELETE"] {
        assert_eq!(rig.rest.count(method), 0);
    }
}

#[test]
fn a_tenant_cannot_take_over_observe_or_delete_what_another_namespace_manages() {
    let mut rig = Rig::start();
    rig.create(&rig.thing());
    rig.server.crash_and_restart();
    rig.api().create_namespace("other");
    let tenant = rig.api().tenant("other", "developer");
    let import = |id: &str| annotated(rig.thing(), "setpoint/external-id", id);
    for mut attempt in [
        import("1"),
        // The server reads this as the same id.
        import("01"),
        import(&rig.rest.url("/things/1")),
        annotated(import("1"), "setpoint/observe-only", "true"),
        rig.findable_thing(),
    ] {
        attempt["spec"]["body"]["size"] = 7.into();
        let plan = tenant.put(&format!("{THEIRS}?dryRun=true"), &attempt).text;
        assert!(plan.contains("another namespace"), "{plan}");
        tenant.put(THEIRS, &attempt).expect(201);
        let refusal = failure(&tenant, THEIRS, "AlreadyManaged");
        assert!(!refusal.contains("default"), "{refusal}");
        delete(&tenant, THEIRS);
    }
    assert_eq!(rig.rest.count("PUT") + rig.rest.count("DELETE"), 0);

    rig.annotate("setpoint/orphan", "true");
    delete(rig.api(), THING);
    tenant.put(THEIRS, &import("1")).expect(201);
    rig.manages(&ready(&tenant, THEIRS), 1);
}

#[test]
fn an_import_that_overtakes_a_create_yields_to_it() {
    let rig = Rig::start();
    rig.api().create_namespace("other");
    let release = rig.rest.hold_creates(Point::AfterTheWork);
    rig.api().put(THING, &rig.thing()).expect(201);
    until("it is made", || rig.rest.ids() == [1]);
    let import = annotated(rig.thing(), "setpoint/external-id", "1");
    rig.api().put(THEIRS, &import).expect(201);
    ready(rig.api(), THEIRS);
    release();
    rig.manages(&ready(rig.api(), THING), 1);
    failure(rig.api(), THEIRS, "AlreadyManaged");
    delete(rig.api(), THEIRS);
    assert_eq!(rig.rest.ids(), [1]);
}
