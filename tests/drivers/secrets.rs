//! The host puts secrets into requests, and keeps them out of everything else.

use serde_json::{Value, json};

use super::rest::Rest;
use super::rig::*;
use crate::harness::*;

const TOKEN: &str = "tok-5f1c9e0b";
const PASSWORD: &str = "pw\"\\/ é-77aa31";

fn with_secrets(rig: &Rig, namespace: &str) -> Value {
    put_secret(
        rig.api(),
        namespace,
        "api",
        json!({"token": TOKEN, "password": PASSWORD}),
    );
    let mut thing = rig.thing();
    thing["spec"]["headers"] = json!({
        "x-key": {"value": "Key ", "secretRef": {"name": "api", "key": "token"}},
        "x-plain": {"value": "plain"},
    });
    thing["spec"]["secretFields"] = json!({"/login/password": {"name": "api", "key": "password"}});
    thing
}

#[test]
fn no_credential_is_in_status_events_or_logs_even_when_an_error_or_an_observation_quotes_it() {
    let rig = Rig::start();
    let mut thing = with_secrets(&rig, "default");
    thing["spec"]["outputs"] = json!({"login": "/login"});
    rig.rest.intercept(|call, _| {
        (
            400,
            json!({"key": call.headers["x-key"], "login": call.body["login"]}),
        )
    });
    rig.api().put(THING, &thing).expect(201);
    let refusal = failure(rig.api(), THING, "RequestRefused");
    assert!(refusal.contains("Key ********"), "{refusal}");

    rig.rest.behave();
    ready(rig.api(), THING);
    assert_eq!(rig.rest.things()[&1]["login"]["password"], PASSWORD);
    assert_eq!(
        rig.rest.calls("GET")[0].headers["x-key"],
        format!("Key {TOKEN}")
    );
    // These passes send no password, and still get it back.
    rig.rest.await_reads(2);
    let object = rig.api().get(THING).expect(200);
    assert_eq!(object["status"]["outputs"]["login"]["password"], "********");
    let events = rig.api().get("events").text;
    for text in [refusal, object.to_string(), events, rig.server.log()] {
        assert!(!text.contains(TOKEN) && !text.contains("77aa31"), "{text}");
    }
}

#[test]
fn a_changed_secret_is_sent_if_its_field_is_compared() {
    let rig = Rig::start();
    let mut thing = with_secrets(&rig, "default");
    thing["spec"]["compare"] = json!(["/login/password"]);
    thing["spec"]["pollSeconds"] = 3600.into();
    rig.create(&thing);
    let rotation = json!({"spec": {"data": {"password": "the-next-one"}}});
    rig.api()
        .patch("namespaces/default/secrets/api", &rotation)
        .expect(200);
    until("it is sent", || {
        rig.rest.things()[&1]["login"]["password"] == "the-next-one"
    });
}

#[test]
fn a_redirect_needs_a_grant_and_takes_no_secret_to_another_host() {
    let (rig, other) = (Rig::start(), Rest::start());
    other.add(json!({"name": "a", "size": 1}));
    rig.create(&with_secrets(&rig, "default"));
    rig.rest.answer("GET", (302, other.url("/things/1").into()));
    assert!(failure(rig.api(), THING, "NotGranted").contains(&other.host));
    assert_eq!(other.count("GET"), 0);

    grant(rig.api(), &[&rig.rest.host, &other.host]);
    other.await_reads(1);
    let headers = &other.calls("GET")[0].headers;
    assert!(headers.contains_key("x-plain") && !headers.contains_key("x-key"));

    rig.rest.answer(
        "GET",
        (302, other.url(&format!("/things/1?key={TOKEN}")).into()),
    );
    failure(rig.api(), THING, "BadRedirect");
    rig.rest.answer("PUT", (307, other.url("/things/1").into()));
    rig.edit_body(json!({"size": 2}));
    until("the update is tried", || rig.rest.count("PUT") > 1);
    failure(rig.api(), THING, "BadRedirect");
    assert_eq!(other.count("PUT"), 0);
    assert!(
        other
            .calls("GET")
            .iter()
            .all(|call| !call.path.contains(TOKEN))
    );
}

#[test]
fn a_secret_of_another_namespace_cannot_be_named() {
    let rig = Rig::start();
    rig.api().create_namespace("other");
    let mut thing = with_secrets(&rig, "other");
    for name in ["api", "other/api"] {
        thing["spec"]["secretFields"] = json!({});
        thing["spec"]["headers"]["x-key"]["secretRef"]["name"] = name.into();
        rig.api().put(THING, &thing).expect(201);
        failure(rig.api(), THING, "MissingReference");
        delete(rig.api(), THING);
    }
    assert_eq!(rig.rest.count("POST"), 0);
}

#[test]
fn a_namespace_keeps_its_secrets_until_its_resources_are_deleted() {
    let rig = Rig::start();
    rig.api().create_namespace("other");
    let path = "namespaces/other/httpresources/thing";
    rig.api()
        .put(path, &with_secrets(&rig, "other"))
        .expect(201);
    ready(rig.api(), path);
    delete(rig.api(), "namespaces/other");
    assert!(rig.rest.ids().is_empty());
}

#[test]
fn connection_details_go_into_a_secret_that_another_resource_can_use() {
    let rig = Rig::start();
    let mut thing = rig.thing();
    thing["spec"]["connection"] = json!({"tier": "/tier"});
    thing["spec"]["writeConnectionSecretToRef"] = json!({"name": "made"});
    rig.create(&thing);
    let (path, mut user) = (format!("{RESOURCES}/user"), rig.thing());
    user["spec"]["secretFields"] = json!({"/of": {"name": "made", "key": "tier"}});
    rig.api().put(&path, &user).expect(201);
    ready(rig.api(), &path);
    assert_eq!(rig.rest.things()[&2]["of"], "standard");
    delete(rig.api(), THING);
    rig.api().get("namespaces/default/secrets/made").expect(404);
}
