use super::plans::changes;
use super::*;

fn disk(name: &str) -> Value {
    with(
        child("Widget", name, json!({})),
        json!({"object": {"metadata": {"annotations": {"setpoint/holds-state": "true"}}}}),
    )
}

#[test]
fn dropping_a_child_that_holds_state_waits_until_its_plan_is_applied_by_id() {
    let mut server = start();
    server.api.stack("s", json!({"children": [disk("old")]}));
    let held = server.api.stack("s", json!({"children": [disk("new")]}));
    let id = held["status"]["heldPlan"].as_str().unwrap();
    says(&held, "Synced", "False", &["Held", "old", id]);

    server.crash_and_restart();
    let api = &server.api;
    assert_eq!(
        api.settled(&format!("{STACKS}/s"))["status"]["heldPlan"],
        id
    );
    assert_eq!(names(&api.get(WIDGETS).expect(200)), ["old"]);
    assert_eq!(
        changes(&api.get(&format!("plans/{id}")).expect(200)),
        ["create Widget new", "delete Widget old"]
    );
    api.tenant("default", "viewer")
        .post(&format!("plans/{id}/apply"), &json!({}))
        .refused(403, &[]);

    server.home.run(&["apply", "--plan", id]).succeeds();
    says(&api.settled(&format!("{STACKS}/s")), "Ready", "True", &[]);
    assert_eq!(names(&api.get(WIDGETS).expect(200)), ["new"]);
    assert_eq!(api.order_of("approved", "Stack"), ["s"]);
    server
        .home
        .run(&["apply", "--plan", id])
        .fails_with(&["no plan"]);
}

#[test]
fn applying_a_plan_that_showed_the_loss_is_not_held_again() {
    let server = start();
    let api = &server.api;
    api.patch(
        "definitions/widgets.example.com",
        &json!({"spec": {"holdsState": true}}),
    )
    .expect(200);
    api.stack("s", json!({"children": [child("Stack", "inner", json!({"children": [child("Widget", "data", json!({}))]}))]}));
    let plan = api
        .put(&format!("{STACKS}/s/spec?dryRun=true"), &json!({}))
        .expect(200);
    assert!(
        plan["changes"]
            .as_array()
            .unwrap()
            .iter()
            .any(|change| change["holdsState"] == true)
    );
    api.post(
        &format!("plans/{}/apply", plan["id"].as_str().unwrap()),
        &json!({}),
    )
    .expect(200);
    until("the child goes", || !api.exists(WIDGETS, "data"));
}

#[test]
fn a_held_composite_stays_ready_and_deleting_it_is_not_held() {
    let server = start();
    let (api, path) = (&server.api, format!("{STACKS}/s"));
    api.stack("s", json!({"children": [disk("data")]}));
    let childless = api.get("plugins/function-auto-ready").expect(200)["spec"].clone();
    api.put("plugins/scripted/spec", &childless).expect(200);
    let held = eventually("it is held", || {
        Some(api.get(&path).expect(200)).filter(|stack| stack["status"]["heldPlan"].is_string())
    });
    says(&held, "Ready", "True", &[]);
    api.delete(&format!("{path}?wait=Deleted")).expect(200);
    assert!(!api.exists(WIDGETS, "data"));
}

#[test]
fn a_mark_put_on_a_composed_child_stays_and_guards_it() {
    let server = start();
    let api = &server.api;
    let sized = |size| json!({"children": [child("Widget", "data", json!({"size": size}))]});
    api.stack("s", sized(1));
    let mark = json!({"metadata": {"annotations": {"setpoint/holds-state": "true"}}});
    api.patch(&format!("{WIDGETS}/data"), &mark).expect(200);
    api.stack("s", sized(2));
    says(&api.stack("s", json!({})), "Synced", "False", &["Held"]);
    assert!(api.exists(WIDGETS, "data"));
}

#[test]
fn an_approval_ends_when_its_deletion_is_called_off() {
    let server = start();
    let api = &server.api;
    let original = json!({"children": [disk("data")]});
    api.stack("s", original.clone());
    // The child outlives the approval, because what comes in its place is never ready.
    let unready = json!({"children": [child("Gate", "shut", json!({}))]});
    let held = api.stack("s", unready);
    let id = held["status"]["heldPlan"].as_str().unwrap();
    api.post(&format!("plans/{id}/apply"), &json!({}))
        .expect(200);
    until("the approved pass runs", || api.exists(GATES, "shut"));
    api.stack("s", original);
    says(&api.stack("s", json!({})), "Synced", "False", &["Held"]);
    assert!(api.exists(WIDGETS, "data"));
}
