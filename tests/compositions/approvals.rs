//! Children that a policy holds for approval.

use super::plans::changes;
use super::*;

const APPROVALS: &str = "namespaces/default/approvals";
const OWN: &[&str] = &["nobody approves their own"];

fn hold(api: &Api, operations: &[&str], expression: &str) {
    let rule =
        json!({"expression": expression, "otherwise": "needsApproval", "message": "ask first"});
    let matching = json!({"kinds": ["Widget"], "operations": operations});
    let policy =
        json!({"pluginRef": {"name": "cel"}, "match": matching, "settings": {"rules": [rule]}});
    api.put("policies/held/spec", &policy).expect(201);
}

fn sized(size: u32) -> Value {
    json!({"children": [child("Widget", "a", json!({"size": size})), child("Widget", "free", json!({"size": 1}))]})
}

/// The path of the Approval that the composite waits for.
#[track_caller]
fn awaited(composite: &Value) -> String {
    let name = composite["status"]["heldApproval"]["name"].as_str();
    let name = name.unwrap_or_else(|| panic!("{composite:#}"));
    let command = format!("setpoint approve {name}");
    says(
        composite,
        "Synced",
        "False",
        &["NeedsApproval", "ask first", &command],
    );
    format!("{APPROVALS}/{name}")
}

fn decide(api: &Api, approval: &str, verb: &str) -> Answer {
    api.post(&format!("{approval}/{verb}"), &json!({}))
}

fn phase(api: &Api, approval: &str) -> Value {
    api.get(approval).expect(200)["status"]["phase"].take()
}

#[test]
fn a_held_child_is_made_once_someone_other_than_those_behind_it_approves_just_that() {
    let mut server = start();
    let (admin, path) = (server.api.clone(), format!("{STACKS}/s"));
    let [agent, person] = ["admin", "developer"].map(|role| admin.tenant("default", role));
    let size = || admin.get(&format!("{WIDGETS}/a")).expect(200)["spec"]["size"].take();
    hold(&admin, &["create", "update"], "object.spec.size < 10");
    let plan = agent.put(&format!("{path}/spec?dryRun=true"), &sized(20));
    assert!(
        plan.expect(200)["verdicts"]
            .to_string()
            .contains("needsApproval")
    );

    // The token that asked is gone, and its minter still cannot approve.
    let tool = agent.tenant("default", "developer");
    let user = tool.get("/api/v1").expect(200)["user"]["name"].take();
    let first = awaited(&tool.stack("s", sized(20)));
    let token = user
        .as_str()
        .unwrap()
        .replace("token:default", "namespaces/default/tokens");
    agent.delete(&token).expect(200);
    assert!(names(&admin.get(WIDGETS).expect(200)).is_empty());
    let spec = admin.get(&first).expect(200)["spec"].take();
    assert_eq!(spec["requester"], user);
    assert_eq!(
        changes(&spec["plan"]),
        ["create Widget a", "create Widget free"]
    );
    let diagnosis = agent.get(&format!("{path}/diagnose")).expect(200);
    assert_eq!(diagnosis["cause"]["reason"], "NeedsApproval");

    server.crash_and_restart();
    assert_eq!(awaited(&admin.settled(&path)), first);
    decide(&agent, &first, "approve").refused(403, OWN);
    decide(&agent.tenant("default", "developer"), &first, "approve").refused(403, OWN);
    decide(&person, &first, "approve").expect(200);
    let ready = admin.settled(&path);
    says(&ready, "Ready", "True", &[]);
    assert!(ready["status"]["heldApproval"].is_null());
    assert_eq!(size(), 20);

    // A later edit takes the place of an earlier one, and both editors are behind it.
    let overtaken = awaited(&agent.stack("s", sized(30)));
    let second = awaited(&admin.tenant("default", "developer").stack("s", sized(40)));
    assert_eq!(phase(&admin, &overtaken), "Outdated");
    decide(&agent, &second, "approve").refused(403, OWN);
    decide(&person, &second, "reject").expect(200);
    says(
        &admin.settled(&path),
        "Synced",
        "False",
        &["NotApproved", "was rejected by"],
    );
    assert_eq!(size(), 20);
    admin.delete(&second).expect(200);
    decide(&person, &awaited(&admin.settled(&path)), "approve").expect(200);
    admin.settled(&path);
    assert_eq!(size(), 40);

    // An approval is not good for the same size another time.
    says(&agent.stack("s", sized(2)), "Ready", "True", &[]);
    let undone = awaited(&agent.stack("s", sized(40)));
    says(&agent.stack("s", sized(3)), "Synced", "True", &[]);
    assert_eq!(phase(&admin, &undone), "Outdated");
    let orphaned = awaited(&agent.stack("s", sized(50)));
    agent.delete(&format!("{path}?wait=Deleted")).expect(200);
    assert_eq!(phase(&admin, &orphaned), "Withdrawn");
}

#[test]
fn whoever_changes_what_a_function_reads_is_behind_the_change_that_follows() {
    let server = start();
    let (admin, path) = (&server.api, format!("{STACKS}/s"));
    let [agent, person] = [(); 2].map(|()| admin.tenant("default", "developer"));
    hold(admin, &["update"], "object.metadata.name != 'copy'");
    let source = format!("{WIDGETS}/source/spec");
    person.put(&source, &json!({"note": "one"})).expect(201);
    let copy = with(
        child("Widget", "copy", json!({})),
        json!({"noteFrom": "source"}),
    );
    person.stack("s", json!({"children": [copy]}));

    agent.put(&source, &json!({"note": "two"})).expect(200);
    let held = admin.settled(&path);
    says(&held, "Ready", "True", &[]);
    decide(&agent, &awaited(&held), "approve").refused(403, OWN);
    decide(&person, &awaited(&held), "approve").expect(200);
    admin.settled(&path);
    let copy = admin.get(&format!("{WIDGETS}/copy")).expect(200);
    assert_eq!(copy["spec"]["note"], "two");
}

#[test]
fn dropping_a_child_is_held_for_what_is_below_it_and_an_inner_hold_shows_on_the_outer_composite() {
    let server = start();
    let (admin, path) = (&server.api, format!("{STACKS}/outer"));
    let [agent, person] = [(); 2].map(|()| admin.tenant("default", "developer"));
    hold(admin, &["create", "delete"], "object.metadata.name != 'a'");
    let outer = agent.stack(
        "outer",
        json!({"children": [child("Stack", "inner", sized(1))]}),
    );
    says(&outer, "Synced", "False", &["NeedsApproval", "inner"]);
    let creation = awaited(&admin.settled(&format!("{STACKS}/inner")));
    decide(&agent, &creation, "approve").refused(403, OWN);
    decide(&person, &creation, "approve").expect(200);
    says(&admin.settled(&path), "Ready", "True", &[]);

    let deletion = awaited(&agent.stack("outer", json!({})));
    assert!(admin.exists(WIDGETS, "a"));
    decide(&person, &deletion, "approve").expect(200);
    until("it goes", || !admin.exists(WIDGETS, "a"));
}
