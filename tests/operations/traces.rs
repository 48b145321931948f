use std::collections::BTreeSet;
use std::process::Stdio;

use opentelemetry_proto::tonic::common::v1::any_value::Value::StringValue;
use opentelemetry_proto::tonic::trace::v1::Span;
use reqwest::Method;
use rustix::process::Signal;
use serde_json::json;
use setpoint_client::ServerInfo;

use super::collector::Collector;
use super::{SERVICE, deploy, require_a_team, site};
use crate::harness::*;

const TRACE: [u8; 16] = [0x11; 16];

fn traceparent(flags: &str) -> String {
    format!("00-{}-{}-{flags}", "11".repeat(16), "22".repeat(8))
}

/// Its name, and the resource or policy that it is about.
fn label(span: &Span) -> String {
    let subject = span.attributes.iter().find_map(|attribute| {
        match (&attribute.key[..], attribute.value.clone()?.value?) {
            ("setpoint.object" | "setpoint.policy", StringValue(text)) => Some(text),
            _ => None,
        }
    });
    match subject {
        Some(subject) => format!("{} {}", span.name, subject.split(' ').next().unwrap()),
        None => span.name.clone(),
    }
}

#[test]
fn one_trace_follows_a_write_into_policies_functions_and_drivers_and_holds_no_value() {
    let collector = Collector::start();
    let mut server = Server::start_in(Installation::new(), &["--otlp-endpoint", &collector.url]);
    let api = server.api.clone();
    require_a_team(&api, "Service");
    let secret = "namespaces/default/secrets/db/spec";
    api.put(secret, &json!({"data": {"url": "secret-value"}}))
        .expect(201);
    api.put(secret, &json!({"data": "secret-value"}))
        .expect(422);
    let mut service = site(&server.home);
    service["spec"]["env"]["URL"] = json!({"secretRef": {"name": "db", "key": "url"}});
    let request = api.request(Method::PUT, SERVICE);
    deploy(request.header("traceparent", traceparent("01")), &service);
    assert!(server.stop(Signal::TERM).success());

    let mut spans = collector.spans();
    spans.retain(|span| span.trace_id == TRACE);
    let edge = |span: &Span| {
        let parent = spans.iter().find(|it| it.span_id == span.parent_span_id);
        format!(
            "{} > {}",
            parent.map_or("caller".into(), label),
            label(span)
        )
    };
    let edges: BTreeSet<_> = spans.iter().map(edge).collect();
    let put = "PUT /api/v1/namespaces/{namespace}/{resource}/{name}";
    for expected in [
        &format!("caller > {put}"),
        &format!("{put} > admit services"),
        "admit services > policy has-a-team",
        "policy has-a-team > review",
        &format!("{put} > commit"),
        "commit > pass services",
        "pass services > compose",
        "pass services > admit instances",
        "pass services > commit",
        "commit > pass instances",
        "pass instances > observe",
        "pass instances > apply",
    ] {
        assert!(
            edges.contains(expected),
            "{expected:?} is not in {edges:#?}"
        );
    }
    for export in collector.exports() {
        assert!(export.head.starts_with("POST /v1/traces "));
        let text = String::from_utf8_lossy(&export.body);
        for value in ["secret-value", "plain-env-value", &api.token] {
            assert!(!text.contains(value), "a span holds {value}");
        }
    }
}

#[test]
fn the_standard_variables_set_up_the_export_and_an_unsampled_caller_is_not_traced() {
    let (collector, home) = (Collector::start(), Installation::new());
    let mut process = home
        .command(&["serve"])
        .env("OTEL_EXPORTER_OTLP_ENDPOINT", &collector.url)
        .env("OTEL_EXPORTER_OTLP_HEADERS", "x-team=web")
        .env("OTEL_SERVICE_NAME", "control-plane")
        // So only the flush at the end can send anything.
        .env("OTEL_BSP_SCHEDULE_DELAY", "3600000")
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    eventually("it is ready", || ServerInfo::read(&home.data_dir).ok()?);
    for (path, parent) in [
        ("/livez", traceparent("00")),
        ("/readyz", "nonsense".into()),
    ] {
        let request = home.admin().request(Method::GET, path);
        assert_eq!(
            Answer::from(request.header("traceparent", parent)).status,
            200
        );
    }
    home.run(&["down"]).succeeds();
    assert!(process.wait().unwrap().success());

    let names: Vec<_> = collector
        .spans()
        .into_iter()
        .map(|span| span.name)
        .collect();
    assert!(names.contains(&"GET /readyz".into()), "{names:?}");
    assert!(!names.contains(&"GET /livez".into()), "{names:?}");
    let export = &collector.exports()[0];
    assert!(export.head.contains("x-team: web"));
    assert!(String::from_utf8_lossy(&export.body).contains("control-plane"));
}

#[test]
fn a_collector_that_is_down_is_logged_and_holds_nothing_up() {
    let nobody = format!("http://127.0.0.1:{}", free_port());
    let mut server = Server::start_in(Installation::new(), &["--otlp-endpoint", &nobody]);
    server.api.define_widgets();
    until("it is logged", || {
        server.log().contains("spans are dropped")
    });
    super::put_widget(&server.api, "a");
    assert!(server.stop(Signal::TERM).success());
}
