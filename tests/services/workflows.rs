//! Workflows and approvals, with a Service that really runs.

use serde_json::json;

use super::jobs::deploy as deploy_shop;
use super::rig::*;
use crate::harness::*;

#[test]
fn a_run_starts_a_job_once_and_ends_as_the_job_does() {
    let mut server = Server::start();
    deploy_shop(&server, json!({}));
    let api = server.api.clone();
    let job = json!({
        "apiVersion": "setpoint/v1",
        "kind": "Job",
        "metadata": {"generateName": "migrate-"},
        "spec": {"service": "shop", "command": "exit ${{ input.code }}"},
    });
    let template = json!({
        "input": {"type": "object", "properties": {"code": {"type": "integer"}}},
        "steps": [
            {"name": "start", "action": "apply", "settings": {"object": job}},
            {"name": "end", "action": "wait", "settings": {"kind": "Job", "name": "${{ steps.start.name }}"}},
        ],
    });
    api.put("namespaces/default/templates/migrate/spec", &template)
        .expect(201);
    let start = ["run", "migrate", "code=0", "--name", "a", "--wait=false"];
    server.home.run(&start).succeeds();
    server.crash_and_restart();
    server.home.run(&["run", "follow", "a"]).succeeds();
    let run = api.get("namespaces/default/runs/a").expect(200);
    assert_eq!(run["status"]["steps"][1]["output"]["status"]["exitCode"], 0);
    let jobs = api.get("namespaces/default/jobs").expect(200);
    assert_eq!(names(&jobs).len(), 1);

    let failing = server.home.run(&["run", "migrate", "code=3"]);
    failing.fails_with(&["is Failed", "no use in waiting for Job migrate-"]);
}

#[test]
fn a_push_whose_deploy_is_held_goes_live_once_that_is_approved() {
    let Server { api, home, .. } = &Server::start();
    let repository = Repository::init(page(home, "shop", "one"), "main");
    let developer = remote(&api.tenant("default", "developer"), "shop");
    let push = || repository.git(&["push", &developer, "main"]);
    push().succeeds();
    let service = api.get(&format!("{SHOP}?wait=Ready&timeout=100s"));
    let site = Site::at(home, service.expect(200)["status"]["url"].as_str().unwrap());
    let rule =
        json!({"expression": "user.name.startsWith('composition:')", "otherwise": "needsApproval"});
    let policy = json!({"pluginRef": {"name": "cel"}, "match": {"kinds": ["Deploy"]}, "settings": {"rules": [rule]}});
    api.put("policies/releases/spec", &policy).expect(201);

    page(home, "shop", "two");
    repository.commit();
    push().fails_with(&["held for approval", "setpoint approve approval-"]);
    assert_eq!((deploy_count(api), site.text("/").as_str()), (1, "one"));
    let approvals = api.get("approvals").expect(200);
    home.run(&["approve", names(&approvals)[0]]).succeeds();
    until("the held commit is live", || site.text("/") == "two");
}
