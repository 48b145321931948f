//! `Idempotency-Key`.

use reqwest::Method;

use super::*;
use crate::harness::*;

fn post(api: &Api, path: &str, key: &str, body: &Value) -> Answer {
    let request = api.request(Method::POST, path);
    request.header("idempotency-key", key).json(body).into()
}

fn unnamed(spec: Value) -> Value {
    json!({"metadata": {"generateName": "x-"}, "spec": spec})
}

#[test]
fn a_replay_gets_the_first_answer_even_after_a_deletion_and_a_crash() {
    let mut server = serve(&[]);
    let body = unnamed(json!({"size": 1}));
    let first = post(&server.api, WIDGETS, "k", &body);
    assert!(!first.headers.contains_key("idempotent-replayed"));
    server
        .api
        .delete(first.headers["location"].to_str().unwrap())
        .expect(200);
    server.crash_and_restart();
    let again = post(&server.api, WIDGETS, "k", &body);
    assert_eq!(again.expect(201), first.expect(201));
    assert_eq!(again.headers["idempotent-replayed"], "true");
    assert!(names(&server.api.get(WIDGETS).expect(200)).is_empty());
}

#[test]
fn a_key_is_for_one_request_of_one_caller_and_a_refusal_does_not_use_it_up() {
    let Server { api, .. } = &serve(&[]);
    let sized = |size: i32| unnamed(json!({"size": size}));
    post(api, WIDGETS, "k", &sized(-1)).refused(422, &["spec.size"]);
    let first = post(api, WIDGETS, "k", &sized(1)).expect(201);
    post(api, WIDGETS, "k", &sized(2)).refused(422, &["Idempotency-Key", "different request"]);
    let other = post(&api.tenant("default", "developer"), WIDGETS, "k", &sized(1)).expect(201);
    assert_ne!(other["metadata"]["uid"], first["metadata"]["uid"]);
    post(api, WIDGETS, &"k".repeat(256), &sized(1)).refused(400, &["255"]);
}

#[test]
fn concurrent_requests_with_one_key_create_one_object() {
    let Server { api, .. } = &serve(&[]);
    let send = || post(api, WIDGETS, "k", &unnamed(json!({}))).expect(201);
    let answers = std::thread::scope(|scope| {
        [(); 12]
            .map(|()| scope.spawn(send))
            .map(|sent| sent.join().unwrap())
    });
    assert!(answers.iter().all(|answer| *answer == answers[0]));
    assert_eq!(api.get(WIDGETS).expect(200)["items"], json!([answers[0]]));
}

#[test]
fn a_replayed_rollback_does_not_roll_forward_and_a_replayed_token_is_the_same() {
    let Server { api, .. } = &serve(&[]);
    resize(api, "a", 1);
    resize(api, "a", 2);
    let tokens = [(); 2].map(|()| {
        post(api, &at("a/rollback"), "back", &json!({})).expect(200);
        post(
            api,
            "globaltokens",
            "mint",
            &unnamed(json!({"role": "viewer"})),
        )
        .expect(201)
    });
    assert_eq!(tokens[0], tokens[1]);
    let viewer = api.with_token(tokens[1]["token"].as_str().unwrap());
    assert_eq!(viewer.get(&at("a")).expect(200)["spec"]["size"], 1);
}
