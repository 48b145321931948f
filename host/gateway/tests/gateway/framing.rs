//! Where an app's answer ends, and when its connection may carry another.

use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::apps::{Echo, Scripted};
use crate::fixture::{HOST, Site, read_until, text};

#[tokio::test]
async fn every_way_to_end_an_answer_leaves_the_connection_fit_for_the_next() {
    let (site, app) = (Site::start(), Scripted::start().await);
    site.route([app.address()]);
    let answers = [
        ("HEAD", "200 OK\r\ncontent-length: 5\r\n\r\n", 200, ""),
        ("GET", "304 Same\r\ncontent-length: 5\r\n\r\n", 304, ""),
        ("GET", "204 None\r\n\r\n", 204, ""),
        (
            "GET",
            "103 Hints\r\nlink: a\r\n\r\nHTTP/1.1 200 OK\r\nContent-Length: 2\r\nConnection: x-hop\r\nX-Hop: 1\r\n\r\nok",
            200,
            "ok",
        ),
        (
            "GET",
            "200 OK\r\ncontent-length: 1\r\ntransfer-encoding: chunked\r\n\r\n2\r\nok\r\n1\r\n!\r\n0\r\nsum: 1\r\n\r\n",
            200,
            "ok!",
        ),
        ("GET", "200 OK\r\n\r\nto the end", 200, "to the end"),
    ];
    let serve = async {
        let (mut stream, _) = app.accept().await;
        for (index, (_, answer, ..)) in answers.iter().enumerate() {
            if index > 0 {
                read_until(&mut stream, "\r\n\r\n").await;
            }
            stream.set_nodelay(true).unwrap();
            for byte in format!("HTTP/1.1 {answer}").bytes() {
                stream.write_u8(byte).await.unwrap();
                tokio::task::yield_now().await;
            }
        }
    };
    let ask = async {
        let mut client = site.client().await;
        for (method, _, status, body) in answers {
            let answer = client.send(method, "/", &[], "").await;
            assert_eq!((answer.status().as_u16(), text(&answer)), (status, body));
            assert!(!answer.headers().contains_key("x-hop"));
        }
    };
    tokio::join!(serve, ask);
}

#[tokio::test]
async fn a_malformed_or_overlong_answer_reaches_no_other_request() {
    let (site, app) = (Site::start(), Scripted::start().await);
    site.route([app.address()]);
    let mut client = site.client().await;
    let mut open = Vec::new();
    for (answer, status) in [
        (
            "HTTP/1.1 200 OK\r\ncontent-length: 1\r\n\r\n.HTTP/1.1 200",
            200,
        ),
        (
            "HTTP/1.1 200 OK\r\ncontent-length: 1\r\ncontent-length: 2\r\n\r\n..",
            502,
        ),
        ("HTTP/1.1 200 OK\r\ncontent-length: +1\r\n\r\n.", 502),
        ("SSH-2.0\r\n", 502),
    ] {
        let serve = async {
            let (mut stream, _) = app.accept().await;
            stream.write_all(answer.as_bytes()).await.unwrap();
            open.push(stream);
        };
        let ((), got) = tokio::join!(serve, client.send("POST", "/", &[], ""));
        assert_eq!(got.status(), status, "{answer}");
    }
}

#[tokio::test]
async fn an_answer_that_breaks_off_does_not_look_complete() {
    let (site, app) = (Site::start(), Scripted::start().await);
    site.route([app.address()]);
    let request = format!("GET / HTTP/1.1\r\nhost: {HOST}\r\n\r\n");
    let mut client = site.open(&request).await;
    let (mut app, _) = app.accept().await;
    let start = b"HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n3\r\none\r\n";
    app.write_all(start).await.unwrap();
    read_until(&mut client, "\r\none\r\n").await;
    drop(app);
    let mut rest = Vec::new();
    let _ = client.read_to_end(&mut rest).await;
    assert_eq!(rest, b"");
}

#[tokio::test]
async fn an_app_that_answers_early_still_gets_the_whole_body() {
    let (site, app) = (Site::start(), Scripted::start().await);
    let [upstream] = site.route([app.address()]);
    let request = format!("PUT / HTTP/1.1\r\nhost: {HOST}\r\ncontent-length: 6\r\n\r\none");
    let mut client = site.open(&request).await;
    let (mut app, _) = app.accept().await;
    let answer = b"HTTP/1.1 202 OK\r\ncontent-length: 0\r\n\r\n";
    app.write_all(answer).await.unwrap();
    read_until(&mut client, "\r\n\r\n").await;
    client.write_all(b"two").await.unwrap();
    assert_eq!(read_until(&mut app, "two").await, "onetwo");
    upstream.drained().await;
}

#[tokio::test]
async fn large_bodies_pass_both_ways_unchanged() {
    let (site, app) = (Site::start(), Echo::start("app").await);
    site.route([app.address]);
    let body: String = (0..500_000).map(|n| format!("{n:06}")).collect();
    let mut client = site.client().await;
    for _ in 0..2 {
        assert!(text(&client.send("POST", "/", &[], &body).await).ends_with(&body));
    }
}

#[tokio::test]
async fn a_connection_whose_request_broke_off_is_closed_and_not_used_again() {
    let (site, app) = (Site::start(), Scripted::start().await);
    site.route([app.address()]);
    let stream = site.connect("localhost", "h2").await.unwrap();
    let (mut client, connection) = h2::client::handshake(stream).await.unwrap();
    tokio::spawn(connection);
    for reason in [h2::Reason::NO_ERROR, h2::Reason::CANCEL] {
        let request = http::Request::post(format!("https://{HOST}/")).header("content-length", 6);
        let request = request.body(()).unwrap();
        let (answer, mut body) = client.send_request(request, false).unwrap();
        body.send_data("one".into(), false).unwrap();
        let (mut app, _) = app.accept().await;
        let early = b"HTTP/1.1 202 OK\r\ncontent-length: 0\r\n\r\n";
        app.write_all(early).await.unwrap();
        assert_eq!(answer.await.unwrap().status(), 202);
        body.send_reset(reason);
        let rest = tokio::time::timeout(Duration::from_secs(30), read_until(&mut app, "\n"));
        assert_eq!(rest.await.unwrap(), "one");
    }
}
