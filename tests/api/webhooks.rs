//! Signed deliveries of events, to a receiver that each test runs.

use std::process::Command;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use ring::hmac;
use rustix::process::Signal;

use super::*;
use crate::harness::*;

const LOOPBACK: [&str; 2] = ["--allow-private", "127.0.0.1/32"];
const HOOKS: &str = "namespaces/default/webhooks";
const SECRET: &str = "namespaces/default/secrets/hook";
const KEY: &[u8] = b"thirty-two bytes of signing key!";

fn whsec(key: &[u8]) -> String {
    format!("whsec_{}", BASE64_STANDARD.encode(key))
}

fn set_key(api: &Api, value: &str) {
    let answer = api.put(SECRET, &json!({"spec": {"data": {"key": value}}}));
    assert!(answer.status < 300, "{}", answer.text);
}

fn start() -> (Server, Peer) {
    let server = serve(&LOOPBACK);
    set_key(&server.api, &whsec(KEY));
    (server, Peer::start())
}

fn hook(api: &Api, name: &str, url: &str, events: Value) -> Answer {
    let spec = json!({"url": url, "secretRef": {"name": "hook", "key": "key"}, "match": events});
    api.put(&format!("{HOOKS}/{name}/spec"), &spec)
}

fn of_widgets() -> Value {
    json!({"resources": ["widgets.example.com"]})
}

/// The webhook, once its Ready condition has this reason.
#[track_caller]
fn when(api: &Api, name: &str, reason: &str) -> Value {
    eventually(reason, || {
        let webhook = api.get(&format!("{HOOKS}/{name}")).expect(200);
        Some(webhook).filter(|webhook| condition(webhook, "Ready")["reason"] == reason)
    })
}

fn payload(delivery: &Received) -> Value {
    delivery.body.parse().unwrap()
}

/// `TYPE NAME` of each delivery so far, once the one that is named has come.
#[track_caller]
fn upto(receiver: &Peer, path: &str, last: &str) -> Vec<String> {
    let summary = |delivery: &Received| {
        let payload = payload(delivery);
        [&payload["type"], &payload["data"]["name"]]
            .map(|part| part.as_str().unwrap())
            .join(" ")
    };
    eventually(last, || {
        let all: Vec<_> = receiver.received(path).iter().map(summary).collect();
        Some(all).filter(|all| all.iter().any(|one| one == last))
    })
}

fn is_signed(delivery: &Received, key: &[u8]) -> bool {
    let [id, time, signature] =
        ["id", "timestamp", "signature"].map(|name| &delivery.headers[&format!("webhook-{name}")]);
    let text = format!("{id}.{time}.{}", delivery.body);
    let tag = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, key), text.as_bytes());
    *signature == format!("v1,{}", BASE64_STANDARD.encode(tag))
}

#[test]
fn a_webhook_gets_its_namespaces_events_from_its_creation_on_in_order_and_signed() {
    let (Server { api, .. }, receiver) = &start();
    api.create_namespace("other");
    resize(api, "before", 1);
    hook(api, "all", &receiver.reply("/all", 204), json!({})).expect(201);
    let ready = when(api, "all", "Delivering");
    hook(
        api,
        "some",
        &receiver.reply("/some", 200),
        json!({"actions": ["deleted"]}),
    )
    .expect(201);
    api.put("namespaces/other/widgets.example.com/theirs", &json!({}))
        .expect(201);
    api.tenant("default", "viewer");
    let since = api.head();
    (0..150).for_each(|size| _ = resize(api, "a", size));
    api.delete(&at("a")).expect(200);

    let mut expected = vec![
        "webhook.created all",
        "webhook.created some",
        "widget.created a",
    ];
    expected.extend(["widget.updated a"; 149]);
    expected.push("widget.deleted a");
    assert_eq!(upto(receiver, "/all", "widget.deleted a"), expected);
    assert_eq!(
        upto(receiver, "/some", "widget.deleted a"),
        ["widget.deleted a"]
    );
    let deliveries = receiver.received("/all");
    assert!(deliveries.iter().all(|delivery| is_signed(delivery, KEY)));
    let events = api.get(&format!("events?since={since}&name=a")).expect(200);
    for (delivery, event) in deliveries[2..]
        .iter()
        .zip(events["items"].as_array().unwrap())
    {
        let payload = payload(delivery);
        assert_eq!(
            [&payload["data"], &payload["timestamp"]],
            [event, &event["time"]]
        );
    }
    assert_eq!(revision(&when(api, "all", "Delivering")), revision(&ready));
}

#[test]
fn the_reference_library_verifies_a_delivery() {
    let python = |args: &[&str]| {
        Command::new(concat!(env!("CARGO_TARGET_TMPDIR"), "/python/bin/python3"))
            .args(args)
            .output()
            .is_ok_and(|ran| ran.status.success())
    };
    if !python(&["-c", "import standardwebhooks"]) {
        assert!(std::env::var_os("CI").is_none(), "run scripts/setup test");
        return eprintln!("skipped: `scripts/setup test` has not installed standardwebhooks");
    }
    let (Server { api, .. }, receiver) = &start();
    hook(api, "h", &receiver.reply("/", 200), json!({})).expect(201);
    let delivery = eventually("a delivery", || receiver.received("/").pop());
    let (script, headers) = (
        include_str!("files/verify_delivery.py"),
        json!(delivery.headers).to_string(),
    );
    let verifies = |key| python(&["-c", script, &whsec(key), &delivery.body, &headers]);
    assert!(verifies(KEY) && !verifies(&[7; 32]));
}

#[test]
fn a_failing_delivery_is_visible_and_retried_with_the_same_id_across_a_crash() {
    let (mut server, receiver) = start();
    hook(&server.api, "h", &receiver.reply("/", 200), of_widgets()).expect(201);
    resize(&server.api, "a", 1);
    upto(&receiver, "/", "widget.created a");
    let busy = Reply {
        headers: vec![("retry-after", "3".into())],
        ..503.into()
    };
    receiver.reply("/", busy);
    let pending = resize(&server.api, "b", 1);
    resize(&server.api, "c", 1);
    let status = eventually("a second attempt", || {
        let status = when(&server.api, "h", "DeliveryFailed")["status"].take();
        Some(status).filter(|status| status["attempts"].as_u64() >= Some(2))
    });
    assert!(status["lastError"].as_str().unwrap().contains("503"));
    assert_eq!(
        status["pendingRevision"],
        pending["metadata"]["resourceVersion"]
    );
    server.stop(Signal::KILL);
    receiver.reply("/", 200);
    server.resume();
    let mut order = upto(&receiver, "/", "widget.created c");
    let all = receiver.received("/");
    let attempts = &all[1..all.len() - 1];
    assert!(attempts.len() >= 3 && payload(&attempts[0])["data"]["name"] == "b");
    for pair in attempts.windows(2) {
        assert_eq!(pair[0].headers["webhook-id"], pair[1].headers["webhook-id"]);
        assert!(pair[0].headers["webhook-timestamp"] < pair[1].headers["webhook-timestamp"]);
    }
    assert!(attempts.last().unwrap().at >= attempts[0].at + std::time::Duration::from_secs(6));
    assert_ne!(all[0].headers["webhook-id"], all[1].headers["webhook-id"]);
    order.dedup();
    assert_eq!(
        order,
        ["a", "b", "c"].map(|name| format!("widget.created {name}"))
    );
    assert!(when(&server.api, "h", "Delivering")["status"]["attempts"].is_null());
}

#[test]
fn a_silent_or_failing_receiver_delays_no_other_and_causes_no_deliveries() {
    let (Server { api, .. }, receiver) = &start();
    hook(api, "good", &receiver.reply("/good", 200), json!({})).expect(201);
    hook(
        api,
        "silent",
        &format!("{}/silent", receiver.url),
        of_widgets(),
    )
    .expect(201);
    hook(
        api,
        "failing",
        &receiver.reply("/failing", 500),
        of_widgets(),
    )
    .expect(201);
    resize(api, "a", 1);
    upto(receiver, "/silent", "widget.created a");
    when(api, "failing", "DeliveryFailed");
    resize(api, "b", 1);
    assert_eq!(
        upto(receiver, "/good", "widget.created b")[3..],
        ["widget.created a", "widget.created b"]
    );
    hook(api, "silent", &receiver.reply("/mended", 200), of_widgets()).expect(200);
    assert_eq!(
        upto(receiver, "/mended", "widget.created b"),
        ["widget.created a", "widget.created b"]
    );
}

#[test]
fn a_missing_or_malformed_key_is_named_and_its_events_wait_for_it() {
    let (Server { api, .. }, receiver) = &start();
    hook(api, "h", &receiver.reply("/", 200), of_widgets()).expect(201);
    let waited = api
        .get(&format!("{HOOKS}/h?wait=Ready&timeout=100s"))
        .expect(200);
    assert_eq!(condition(&waited, "Ready")["status"], "True");
    api.delete(SECRET).expect(200);
    let missing = when(api, "h", "MissingReference");
    assert_eq!(
        condition(&missing, "Ready")["message"],
        "Secret \"hook\" does not exist"
    );
    resize(api, "a", 1);
    set_key(api, "a-password");
    assert!(
        !when(api, "h", "InvalidKey")
            .to_string()
            .contains("a-password")
    );
    set_key(api, &whsec(&[7; 24]));
    upto(receiver, "/", "widget.created a");
    assert!(is_signed(&receiver.received("/")[0], &[7; 24]));
}

#[test]
fn a_redirect_is_not_followed_and_410_stops_deliveries_until_an_edit() {
    let (Server { api, .. }, receiver) = &start();
    let moved = Reply {
        headers: vec![("location", receiver.reply("/elsewhere", 200))],
        ..307.into()
    };
    hook(api, "h", &receiver.reply("/moved", moved), of_widgets()).expect(201);
    resize(api, "a", 1);
    assert!(
        when(api, "h", "DeliveryFailed")
            .to_string()
            .contains("redirects are not followed")
    );
    hook(api, "h", &receiver.reply("/gone", 410), of_widgets()).expect(200);
    let gone = when(api, "h", "Gone");
    assert_eq!(condition(&gone, "Stalled")["status"], "True");
    assert!(gone["status"]["nextAttemptAt"].is_null());
    hook(api, "h", &receiver.reply("/new", 200), of_widgets()).expect(200);
    upto(receiver, "/new", "widget.created a");
    assert_eq!(
        ["/elsewhere", "/gone"].map(|path| receiver.received(path).len()),
        [0, 1]
    );
}

#[test]
fn a_private_address_needs_an_allowance_at_admission_and_at_delivery() {
    let (mut server, receiver) = start();
    let url = receiver.reply("/", 200);
    hook(&server.api, "h", &url, of_widgets()).expect(201);
    server.stop(Signal::TERM);
    server.flags.clear();
    server.resume();
    let api = &server.api;
    resize(api, "a", 1);
    assert!(
        when(api, "h", "AddressRefused")
            .to_string()
            .contains("--allow-private")
    );
    for (url, why) in [
        (url.clone(), "--allow-private"),
        (url.replace("127.0.0.1", "localhost"), "--allow-private"),
        (url.replace("http", "ftp"), "https://"),
        (url.replace("//", "//me:word@"), "password"),
        ("nowhere".into(), "not a URL"),
    ] {
        hook(api, "new", &url, json!({})).refused(422, &["spec.url", why]);
    }
    assert!(receiver.received("/").is_empty());
}

#[test]
fn an_https_receiver_is_reached_only_under_a_trusted_authority() {
    // A second installation is a TLS server with an authority of its own, and it answers 401.
    let receiver = Server::start_in(Installation::new(), &["--tls"]);
    let url = format!(
        "https://localhost:{}/api/v1/secrets/a/rollback",
        receiver.home.api_port
    );
    let (mut server, _) = start();
    hook(&server.api, "h", &url, json!({})).expect(201);
    let says = |api: &Api, words| when(api, "h", "DeliveryFailed").to_string().contains(words);
    assert!(says(&server.api, "certificate"));
    server.stop(Signal::TERM);
    let authority = receiver.home.data_dir.join("ca.pem");
    server
        .home
        .environment
        .push(("SSL_CERT_FILE", authority.into()));
    server.resume();
    until("the receiver answers", || says(&server.api, "answered 401"));
}

#[test]
fn a_webhooks_writer_must_be_allowed_to_list_what_it_delivers() {
    let (Server { api, .. }, receiver) = &start();
    let url = &receiver.reply("/", 200);
    let only = |resource| json!({"resources": [resource]});
    let developer = api.tenant("default", "developer");
    hook(&developer, "usual", url, json!({})).expect(201);
    hook(&developer, "h", url, only("tokens")).refused(403, &["may not list tokens"]);
    hook(&developer, "h", url, only("*")).refused(403, &["may not list"]);
    hook(&developer, "h", url, only("policies")).refused(422, &["GlobalWebhook"]);
    hook(&developer, "h", url, only("widgets")).refused(422, &["widgets.example.com"]);
    hook(&api.tenant("default", "admin"), "audit", url, only("*")).expect(201);
    let divert = json!({"spec": {"url": receiver.reply("/mine", 200)}});
    developer
        .patch(&format!("{HOOKS}/audit"), &divert)
        .refused(403, &["may not list"]);
    let rules =
        json!({"rules": [{"resources": ["webhooks", "widgets.example.com"], "verbs": ["*"]}]});
    api.put("namespaces/default/roles/narrow/spec", &rules)
        .expect(201);
    let narrow = api.tenant("default", "narrow");
    hook(&narrow, "h", url, json!({})).refused(403, &["may not list"]);
    hook(&narrow, "h", url, of_widgets()).expect(201);
}

#[test]
fn a_global_webhook_gets_the_whole_installations_events_until_it_is_deleted() {
    let (Server { api, .. }, receiver) = &start();
    let secret = json!({"namespace": "default", "name": "hook", "key": "key"});
    let spec = json!({"url": receiver.reply("/", 200), "secretRef": secret});
    api.tenant("default", "admin")
        .put("globalwebhooks/g/spec", &spec)
        .refused(403, &[]);
    api.put("globalwebhooks/g/spec", &spec).expect(201);
    api.create_namespace("other");
    api.put("namespaces/other/tokens/t/spec", &json!({"role": "viewer"}))
        .expect(201);
    let expected = [
        "globalwebhook.created g",
        "namespace.created other",
        "token.created t",
    ];
    assert_eq!(upto(receiver, "/", "token.created t"), expected);
    api.delete("globalwebhooks/g").expect(200);
    resize(api, "unseen", 1);
    api.put("globalwebhooks/g/spec", &spec).expect(201);
    resize(api, "seen", 1);
    assert_eq!(
        upto(receiver, "/", "widget.created seen")[3..],
        ["globalwebhook.created g", "widget.created seen"]
    );
}
