//! Watches, as server-sent events and over WebSocket.

use std::net::TcpStream;

use reqwest::Method;
use tungstenite::client::IntoClientRequest;

use super::*;
use crate::harness::*;

fn since(revision: u64) -> String {
    format!("{WIDGETS}?watch=true&since={revision}")
}

#[track_caller]
fn expect(stream: &mut Stream, event: &str, object: &Value) {
    let expected = Event {
        id: Some(revision(object)),
        event: event.into(),
        data: object.clone(),
    };
    assert_eq!(stream.change(), expected);
}

#[test]
fn a_watch_starts_with_what_exists_then_a_bookmark_then_each_change_in_its_namespace() {
    let Server { api, .. } = &serve(&[]);
    let existing = resize(api, "a", 1);
    api.create_namespace("other");
    let mut stream = api.watch(&format!("{WIDGETS}?watch=true"));
    expect(&mut stream, "added", &existing);
    let bookmark = stream.next().unwrap();
    assert_eq!(
        (bookmark.event.as_str(), bookmark.id),
        ("bookmark", Some(api.head()))
    );
    expect(&mut stream, "modified", &resize(api, "a", 2));
    expect(&mut stream, "added", &resize(api, "b", 1));
    expect(&mut stream, "deleted", &api.delete(&at("a")).expect(200));
    let elsewhere = api
        .put("namespaces/other/widgets.example.com/c", &json!({}))
        .expect(201);
    let passed = stream
        .find(|event| event.id >= Some(revision(&elsewhere)))
        .unwrap();
    assert_eq!(passed.event, "bookmark");
}

#[test]
fn an_object_that_leaves_the_selection_arrives_as_deleted_and_one_that_enters_as_added() {
    let Server { api, .. } = &serve(&[]);
    let mut stream = api.watch(&format!("{WIDGETS}?watch=true&labelSelector=tier=web"));
    stream.next();
    let label = |tier, size| {
        store(
            api,
            "a",
            json!({"labels": {"tier": tier}}),
            json!({"size": size}),
        )
    };
    label("db", 1);
    expect(&mut stream, "added", &label("web", 1));
    expect(&mut stream, "modified", &label("web", 2));
    expect(&mut stream, "deleted", &label("db", 2));
    label("db", 3);
    expect(&mut stream, "added", &label("web", 3));
}

#[test]
fn a_watch_resumes_from_its_last_event_id_after_a_crash_without_gaps_or_repeats() {
    let mut server = serve(&[]);
    let start = server.api.head();
    let mut stream = server.api.watch(&since(start));
    let seen = resize(&server.api, "a", 1);
    expect(&mut stream, "added", &seen);
    let missed = resize(&server.api, "a", 2);
    let deleted = server.api.delete(&at("a")).expect(200);
    server.crash_and_restart();
    let api = &server.api;
    let later = resize(api, "b", 1);
    let reconnect = api.request(Method::GET, &since(start));
    let mut stream = Stream::open(reconnect.header("last-event-id", revision(&seen)));
    expect(&mut stream, "modified", &missed);
    expect(&mut stream, "deleted", &deleted);
    expect(&mut stream, "added", &later);
    expect(&mut stream, "modified", &resize(api, "b", 2));
}

#[test]
fn a_revision_that_cannot_be_served_gets_410_and_one_list_recovers_even_for_a_quiet_kind() {
    let Server { api, .. } = &serve(&["--retain-revisions", "3"]);
    let old = revision(&resize(api, "a", 1));
    for n in 0..10 {
        api.create_namespace(&format!("noise-{n}"));
    }
    for lost in [old, api.head() + 1] {
        api.get(&since(lost)).refused(410, &["list again"]);
    }
    let mut stream = api.watch(&since(revision(&api.get(WIDGETS).expect(200))));
    expect(&mut stream, "modified", &resize(api, "a", 2));
}

#[test]
fn a_slow_reader_is_cut_off_holds_up_no_writer_and_resumes_without_a_gap() {
    let Server { api, .. } = &serve(&[]);
    let start = api.head();
    let slow = api.watch(&since(start));
    let note = "x".repeat(1 << 20);
    let write = |size| {
        revision(&store(
            api,
            "a",
            json!({}),
            json!({"size": size, "note": note}),
        ))
    };
    let written: Vec<_> = (0..32).map(write).collect();
    let changes = |stream: Stream| {
        stream
            .filter(|event| event.event != "bookmark")
            .flat_map(|event| event.id)
    };
    let mut seen: Vec<_> = changes(slow).take(written.len()).collect();
    assert!(seen.len() < written.len(), "it was not cut off");
    let resumed = api.watch(&since(*seen.last().unwrap_or(&start)));
    seen.extend(changes(resumed).take(written.len() - seen.len()));
    assert_eq!(seen, written);
}

#[test]
fn a_websocket_carries_the_same_events() {
    let Server { api, home, .. } = &serve(&[]);
    let url = format!(
        "ws://127.0.0.1:{}/api/v1/{}",
        home.api_port,
        since(api.head())
    );
    let added = resize(api, "a", 1);
    let mut request = url.into_client_request().unwrap();
    let bearer = format!("Bearer {}", api.token).parse().unwrap();
    request.headers_mut().insert("authorization", bearer);
    let connection = TcpStream::connect(("127.0.0.1", home.api_port)).unwrap();
    connection.set_read_timeout(Some(PATIENCE)).unwrap();
    let (mut socket, _) = tungstenite::client(request, connection).unwrap();
    let deleted = api.delete(&at("a")).expect(200);
    let read = || {
        socket
            .read()
            .unwrap()
            .to_text()
            .unwrap()
            .parse::<Value>()
            .unwrap()
    };
    let mut changes = std::iter::repeat_with(read).filter(|message| message["event"] != "bookmark");
    for (event, object) in [("added", added), ("deleted", deleted)] {
        let id = &object["metadata"]["resourceVersion"];
        assert_eq!(
            changes.next(),
            Some(json!({"id": id, "event": event, "data": object}))
        );
    }
}
