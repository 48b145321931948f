//! Service events, and the webhooks that deliver them.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use ring::hmac;

use super::*;

#[test]
fn what_happens_to_a_service_is_listed_resolved_and_delivered_with_a_signature() {
    let (mut space, peer) = (
        Workspace::start_with(&["--allow-private", "127.0.0.0/8"]),
        Peer::start(),
    );
    let api = &space.server.api;
    let filter = ["deploy_ended", "service_suspended", "service_resumed"];
    let mut body = json!({"ownerId": space.owner, "name": "Ops", "url": peer.reply("/in", 503), "enabled": true, "eventFilter": filter});
    let hook = api
        .tenant("default", "developer")
        .post("/v1/webhooks", &body)
        .expect(201);
    let (path, secret) = (
        format!("/v1/webhooks/{}", text(&hook["id"])),
        text(&hook["secret"]),
    );
    assert_eq!(api.get("/v1/webhooks").expect(200)[0]["webhook"], hook);
    assert_eq!(
        api.tenant("default", "viewer").get(&path).expect(200)["secret"],
        "********"
    );
    body["eventFilter"] = json!(["deploy_ends"]);
    refused(api.post("/v1/webhooks", &body), 400, "deploy_ends");

    let start = "(until [ -e stop ]; do sleep 0.1; done; rm stop; kill $$) & exec python3 -m http.server $PORT";
    let made = space.live("Shop", json!({"serviceDetails": {"preDeployCommand": "true", "envSpecificDetails": {"startCommand": start}}}));
    let events = |query: &str| {
        api.get(&format!("{}/events?{query}", made.path))
            .expect(200)
    };
    let story = [
        "deploy_ended",
        "pre_deploy_ended",
        "pre_deploy_started",
        "build_ended",
        "build_started",
        "deploy_started",
    ];
    assert_eq!(each(&events(""), "/event/type"), story);
    let mut cursor = String::new();
    for expected in story {
        let page = events(&format!("limit=1&cursor={cursor}"));
        assert_eq!(each(&page, "/event/type"), [expected]);
        cursor = text(&page[0]["cursor"]);
    }

    until("an attempt fails", || !peer.received("/in").is_empty());
    peer.reply("/in", 200);
    let attempts = eventually("one succeeds", || {
        let attempts = api.get(&format!("{path}/events")).expect(200);
        (attempts[0]["webhookEvent"]["statusCode"] == 200).then_some(attempts)
    });
    let first = attempts.as_array().unwrap().last().unwrap();
    assert_eq!(first["webhookEvent"]["statusCode"], 503);
    let delivery = peer.received("/in").pop().unwrap();
    let [id, time, signature] =
        ["id", "timestamp", "signature"].map(|it| &delivery.headers[&format!("webhook-{it}")]);
    let key = hmac::Key::new(
        hmac::HMAC_SHA256,
        &BASE64_STANDARD.decode(&secret[6..]).unwrap(),
    );
    let tag = hmac::sign(&key, format!("{id}.{time}.{}", delivery.body).as_bytes());
    assert_eq!(*signature, format!("v1,{}", BASE64_STANDARD.encode(tag)));
    let told: Value = serde_json::from_str(&delivery.body).unwrap();
    assert_eq!(
        told["data"],
        json!({"id": id, "serviceId": made.id, "serviceName": "Shop", "status": "succeeded"})
    );
    let event = format!("/v1/events/{id}");
    assert_eq!(
        api.get(&event).expect(200)["details"]["deployId"],
        made.deploy
    );
    api.create_namespace("other");
    api.tenant("other", "admin").get(&event).expect(404);

    // The instance may end before the command is answered.
    space
        .server
        .home
        .run(&["exec", "shop", "--", "touch", "stop"]);
    until("the crash and the recovery are told", || {
        let mut told = each(
            &events("type=server_failed,server_available"),
            "/event/type",
        );
        told.dedup();
        told == ["server_available", "server_failed"]
    });

    let act = |verb: &str, body: Value| api.post(&format!("{}/{verb}", made.path), &body);
    assert_eq!(
        api.patch(&path, &json!({"enabled": false})).expect(200)["enabled"],
        false
    );
    act("suspend", json!({})).expect(202);
    api.patch(&path, &json!({"enabled": true})).expect(200);
    act("resume", json!({})).expect(202);
    until("the resumption is told", || {
        peer.received("/in")
            .iter()
            .any(|it| it.body.contains("service_resumed"))
    });
    assert!(
        peer.received("/in")
            .iter()
            .all(|it| !it.body.contains("service_suspended"))
    );
    assert_eq!(
        events("type=service_suspended")[0]["event"]["serviceId"],
        made.id
    );

    let broken =
        json!({"serviceDetails": {"plan": "pro", "envSpecificDetails": {"buildCommand": "false"}}});
    api.patch(&made.path, &broken).expect(200);
    space.await_deploy(
        &text(&act("deploys", json!({})).expect(201)["id"]),
        "build_failed",
    );
    assert_eq!(
        events("type=build_ended")[0]["event"]["details"]["buildStatus"],
        "failed"
    );
    assert_eq!(
        events("type=plan_changed")[0]["event"]["details"]["to"],
        "pro"
    );
    api.delete(&made.path).expect(204);
    until("the Service is gone", || api.get(SHOP).status == 404);
    assert_eq!(api.get(&event).expect(200)["serviceId"], made.id);
    space.server.crash_and_restart();
    let api = &space.server.api;
    let kept = api.get(&format!("{path}/events?limit=100")).expect(200);
    assert_eq!(kept.as_array().unwrap().last(), Some(first));
    api.delete(&path).expect(204);
    api.get(&path).expect(404);
}
