use serde_json::json;

use super::{put_widget, require_a_team};
use crate::harness::*;

fn sample(api: &Api, series: &str) -> f64 {
    let page = api.get("/metrics").text;
    let value = page
        .lines()
        .find_map(|line| line.strip_prefix(series)?.strip_prefix(' '));
    value
        .unwrap_or_else(|| panic!("{series} is not in:\n{page}"))
        .parse()
        .unwrap()
}

#[test]
fn metrics_count_what_happened_and_no_request_adds_a_label() {
    let server = Server::start();
    let api = &server.api;
    api.define_widgets();
    put_widget(api, "a");
    put_widget(api, "b");
    require_a_team(api, "Widget");
    api.post(WIDGETS, &widget("c", json!({}))).expect(403);
    api.get(&format!("{WIDGETS}/chosen-by-client")).expect(404);
    api.get("/chosen-by-client").expect(404);
    let own_watches = sample(api, "setpoint_watches");
    let watch = api.watch(&format!("{WIDGETS}?watch=true"));

    let requests = "setpoint_http_request_duration_seconds_count";
    let spec = "/api/v1/namespaces/{namespace}/{resource}/{name}/spec";
    for (series, expected) in [
        (
            &format!(r#"{requests}{{method="PUT",route="{spec}",status="201"}}"#)[..],
            2.0,
        ),
        (
            &format!(r#"{requests}{{method="other",route="unmatched",status="404"}}"#),
            1.0,
        ),
        (r#"setpoint_objects{resource="widgets.example.com"}"#, 2.0),
        (r#"setpoint_policy_verdicts_total{result="deny"}"#, 1.0),
        // The Policy's look at the two that exist, and the write.
        (
            r#"setpoint_plugin_call_duration_seconds_count{call="review",result="ok"}"#,
            3.0,
        ),
        ("setpoint_revision", api.head() as f64),
        ("setpoint_commit_group_size_sum", api.head() as f64),
        ("setpoint_watches", own_watches + 1.0),
    ] {
        assert_eq!(sample(api, series), expected, "{series}");
    }
    assert!(sample(api, "process_resident_memory_bytes") > 1e6);
    assert!(!api.get("/metrics").text.contains("chosen-by-client"));
    drop(watch);
    until("the watch is gone", || {
        sample(api, "setpoint_watches") == own_watches
    });

    let mut held = widget("held", json!({}));
    held["metadata"] =
        json!({"name": "held", "labels": {"team": "a"}, "finalizers": ["example.com/hold"]});
    api.post(WIDGETS, &held).expect(201);
    api.delete(&format!("{WIDGETS}/held")).expect(200);
    until("a pass is counted", || {
        api.get("/metrics")
            .text
            .contains(r#"setpoint_pass_duration_seconds_count{result="ok"}"#)
    });
    until("nothing waits", || sample(api, "setpoint_backlog") == 0.0);
}

#[test]
fn metrics_are_for_those_with_a_role_in_the_whole_installation() {
    let server = Server::start();
    let api = &server.api;
    api.with_token("wrong").get("/metrics").refused(401, &[]);
    api.tenant("default", "admin")
        .get("/metrics")
        .refused(403, &["GlobalToken"]);
    let token = json!({"metadata": {"name": "scraper"}, "spec": {"role": "viewer"}});
    let made = api.post("globaltokens", &token).expect(201);
    let page = api
        .with_token(made["token"].as_str().unwrap())
        .get("/metrics");
    assert_eq!(page.status, 200);
    assert!(page.text.ends_with("# EOF\n"));
}
