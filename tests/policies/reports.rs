use super::*;

fn status_when(api: &Api, path: &str, count: u64) -> Value {
    eventually("the count of violations is right", || {
        let status = api.get(path).expect(200)["status"].take();
        (status["violationCount"] == count).then_some(status)
    })
}

#[test]
fn a_new_policy_reports_what_breaks_it_and_follows_repairs_across_a_restart() {
    let mut server = start();
    for number in 0..103 {
        put_widget(&server.api, "default", &format!("w{number:03}"), json!({})).expect(201);
    }
    put_widget(&server.api, "default", "good", json!({"team": "x"})).expect(201);
    let written = server
        .api
        .put("policies/owned/spec?wait=Ready", &needs_label("team"));
    let policy = written.expect(201);
    assert_eq!(policy["status"]["violationCount"], 103);
    let listed = policy["status"]["violations"].as_array().unwrap();
    assert_eq!(listed.len(), 100);
    assert_eq!(listed[0]["name"], "w000");
    assert_eq!(listed[0]["path"], "metadata.labels.team");

    server.crash_and_restart();
    let api = &server.api;
    assert_eq!(
        revision(&api.get("policies/owned").expect(200)),
        revision(&policy)
    );
    put_widget(api, "default", "w000", json!({"team": "x"})).expect(200);
    assert_eq!(
        status_when(api, "policies/owned", 102)["violations"][0]["name"],
        "w001"
    );
    api.delete(&format!("{WIDGETS}/w001")).expect(200);
    status_when(api, "policies/owned", 101);

    let changed = api.put("policies/owned/spec?wait=Ready", &needs_label("tier"));
    assert_eq!(changed.expect(200)["status"]["violationCount"], 103);
}

#[test]
fn an_audit_follows_new_violations_and_a_guard_reports_its_own_namespace_only() {
    let server = start();
    let api = &server.api;
    api.create_namespace("other");
    put_widget(api, "other", "foreign", json!({})).expect(201);
    let (path, mut guard) = ("namespaces/default/guards/owned", needs_label("team"));
    guard["mode"] = "audit".into();
    set(api, path, &guard);
    status_when(api, path, 0);
    put_widget(api, "default", "own", json!({})).expect(201);
    assert_eq!(status_when(api, path, 1)["violations"][0]["name"], "own");
}

#[test]
fn a_new_version_of_the_plugin_is_surveyed_and_one_that_loops_says_so() {
    let server = start();
    let api = &server.api;
    put_widget(api, "default", "w", json!({})).expect(201);
    let allow = server
        .home
        .file("allow.wasm", wat::parse_str(ALLOW).unwrap());
    install(&server, allow.as_ref(), "rule");
    set(
        api,
        "policies/p",
        &on_widgets("rule", json!({"mode": "trap"})),
    );
    status_when(api, "policies/p", 0);
    install(&server, &setpoint_test_plugins::policy(), "rule");
    status_when(api, "policies/p", 1);

    let looping = on_widgets("rule", json!({"mode": "loop"}));
    let policy = api
        .put("policies/p/spec?wait=Ready&timeout=100s", &looping)
        .expect(200);
    assert_eq!(condition(&policy, "Ready")["reason"], "PluginFailed");
}
