//! What a plugin may reach, and the limits on it.

use serde_json::json;

use super::rest::Rest;
use super::rig::*;
use crate::harness::*;

#[test]
fn the_http_driver_starts_with_no_host_says_how_to_grant_one_and_keeps_it_through_an_upgrade() {
    let mut rig = Rig {
        server: Server::start(),
        rest: Rest::start(),
    };
    rig.api().put(THING, &rig.thing()).expect(201);
    let refusal = failure(rig.api(), THING, "NotGranted");
    assert!(
        refusal.contains(&format!("http={}", rig.rest.host)) && refusal.contains("http-driver")
    );
    assert_eq!(rig.rest.count("POST"), 0);
    grant(rig.api(), &[&rig.rest.host]);
    ready(rig.api(), THING);

    let older = annotated(
        json!({"spec": {"callsPerSecond": 50}}),
        "setpoint/built-from",
        "older",
    );
    let before = rig.api().patch(HTTP_DRIVER, &older).expect(200);
    rig.server.crash_and_restart();
    let after = rig.api().get(HTTP_DRIVER).expect(200);
    assert_ne!(
        after["metadata"]["annotations"],
        before["metadata"]["annotations"]
    );
    assert_eq!(after["spec"], before["spec"]);
}

#[test]
fn localhost_is_reached_when_it_is_granted_by_that_name() {
    let mut rig = Rig::start();
    rig.rest.host = rig.rest.host.replace("127.0.0.1", "localhost");
    rig.api().put(THING, &rig.thing()).expect(201);
    failure(rig.api(), THING, "NotGranted");
    grant(rig.api(), &[&rig.rest.host]);
    ready(rig.api(), THING);
}

#[test]
fn a_granted_name_still_may_not_lead_to_a_private_address() {
    let mut rig = Rig::start();
    let address = rig.rest.host.clone();
    rig.rest.host = address.replace("127.0.0.1", "api.localhost");
    grant(rig.api(), &[&rig.rest.host]);
    rig.api().put(THING, &rig.thing()).expect(201);
    rig.rest.host = address;
    assert!(failure(rig.api(), THING, "NotGranted").contains("--allow-private"));
    assert_eq!(rig.rest.count("POST"), 0);
}

#[test]
fn an_oversized_answer_an_endless_redirect_and_a_host_header_are_refused() {
    let rig = Rig::start();
    rig.create(&rig.thing());
    rig.rest.answer("GET", (200, "x".repeat(5 << 20).into()));
    failure(rig.api(), THING, "TooLarge");
    rig.rest.answer("GET", (302, "/things/1".into()));
    failure(rig.api(), THING, "BadRedirect");
    let header = json!({"spec": {"headers": {"Host": {"value": "example.com"}}}});
    rig.api().patch(THING, &header).expect(200);
    failure(rig.api(), THING, "InvalidRequest");
}

#[test]
fn an_action_installs_with_exactly_the_capabilities_that_it_imports() {
    let server = Server::start();
    let install = |grants| {
        install(
            &server.api,
            "ping",
            &setpoint_test_plugins::action(),
            grants,
        )
    };
    install(&[]).refused(422, &["--grant http=HOST:PORT"]);
    install(&["http=https://example.com"]).refused(422, &["must name a host"]);
    install(&["http", "files=/srv"]).refused(422, &["does not import"]);
    install(&["http=example.com:443"]).expect(201);
}
