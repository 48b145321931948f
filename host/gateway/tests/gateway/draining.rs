//! Choosing an upstream, trying again, and leaving one without losing a request.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use futures::FutureExt;
use tokio::io::AsyncWriteExt;

use crate::apps::{Echo, Scripted, closed_port};
use crate::fixture::{HOST, Site, read_until, text};

const OK: &[u8] = b"HTTP/1.1 200 OK\r\ncontent-length: 2\r\n\r\nok";

fn request(method: &str) -> String {
    format!("{method} / HTTP/1.1\r\nhost: {HOST}\r\n\r\n")
}

#[tokio::test]
async fn a_busy_upstream_is_passed_over() {
    let (site, busy, free) = (
        Site::start(),
        Scripted::start().await,
        Echo::start("free").await,
    );
    let [_, free] = site.route([busy.address(), free.address]);
    free.set_healthy(false);
    let _waiting = site.open(&request("GET")).await;
    let _held = busy.accept().await;
    free.set_healthy(true);
    let mut client = site.client().await;
    for _ in 0..4 {
        assert!(text(&client.get("/").await).starts_with("free"));
        free.drained().await;
    }
}

#[tokio::test]
async fn a_post_that_was_never_sent_goes_to_another_upstream() {
    let (site, port, app) = (Site::start(), closed_port(), Echo::start("app").await);
    site.route([port.local_addr().unwrap(), app.address]);
    let mut client = site.client().await;
    for _ in 0..4 {
        assert!(text(&client.send("POST", "/", &[], "body").await).ends_with("body"));
    }
}

#[tokio::test]
async fn when_a_kept_connection_closes_a_get_is_sent_again() {
    let (site, app) = (Site::start(), Scripted::start().await);
    site.route([app.address()]);
    let mut client = site.open(&request("GET")).await;
    let (mut kept, _) = app.accept().await;
    kept.write_all(OK).await.unwrap();
    read_until(&mut client, "\r\nok").await;

    client.write_all(request("GET").as_bytes()).await.unwrap();
    assert!(read_until(&mut kept, "\r\n\r\n").await.starts_with("GET"));
    drop(kept);
    app.accept().await.0.write_all(OK).await.unwrap();
    assert!(read_until(&mut client, "\r\n").await.contains("200"));
}

#[tokio::test]
async fn a_post_that_was_sent_is_never_sent_again() {
    let (site, app, other) = (
        Site::start(),
        Scripted::start().await,
        Echo::start("other").await,
    );
    site.route([app.address()]);
    let mut client = site.open(&request("POST")).await;
    let connection = app.accept().await;
    site.route([other.address]);
    drop(connection);
    assert!(read_until(&mut client, "\r\n").await.contains("502"));
}

#[tokio::test]
async fn a_streaming_body_keeps_its_upstream_from_draining() {
    let (site, app) = (Site::start(), Scripted::start().await);
    let [upstream] = site.route([app.address()]);
    let mut client = site.open(&request("GET")).await;
    let (mut app, _) = app.accept().await;
    app.write_all(b"HTTP/1.1 200 OK\r\ncontent-length: 6\r\n\r\none")
        .await
        .unwrap();
    read_until(&mut client, "\r\none").await;
    site.gateway.remove_route(HOST);
    assert!(upstream.drained().now_or_never().is_none());
    app.write_all(b"two").await.unwrap();
    assert_eq!(read_until(&mut client, "two").await, "two");
    upstream.drained().await;
    assert_eq!(
        read_until(&mut app, "\n").await,
        "",
        "the idle connection is closed"
    );
}

#[tokio::test]
async fn a_client_that_leaves_frees_its_upstream() {
    let (site, app) = (Site::start(), Scripted::start().await);
    let [upstream] = site.route([app.address()]);
    let client = site.open(&request("GET")).await;
    let (mut app, _) = app.accept().await;
    drop(client);
    upstream.drained().await;
    assert_eq!(read_until(&mut app, "\n").await, "");
}

#[tokio::test]
async fn a_websocket_passes_both_ways_and_counts_until_it_closes() {
    let (site, app) = (Site::start(), Scripted::start().await);
    let [upstream] = site.route([app.address()]);
    let head = format!(
        "GET / HTTP/1.1\r\nhost: {HOST}\r\nconnection: keep-alive, Upgrade\r\nupgrade: websocket\r\n\r\n"
    );
    let mut client = site.open(&head).await;
    let (mut app, head) = app.accept().await;
    assert!(
        head.contains("upgrade: websocket") && head.contains("connection: upgrade"),
        "{head}"
    );
    app.write_all(
        b"HTTP/1.1 101 Switching\r\nconnection: upgrade\r\nupgrade: websocket\r\n\r\nfirst",
    )
    .await
    .unwrap();
    let answer = read_until(&mut client, "first").await;
    assert!(
        answer.starts_with("HTTP/1.1 101")
            && answer.contains("upgrade: websocket")
            && answer.ends_with("first")
    );
    site.gateway.remove_route(HOST);
    client.write_all(b"second").await.unwrap();
    assert_eq!(read_until(&mut app, "second").await, "second");
    assert!(upstream.drained().now_or_never().is_none());
    drop((client, app));
    upstream.drained().await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
async fn replacing_the_app_under_load_loses_no_post() {
    let (site, mut app) = (Site::start(), Echo::start("app").await);
    let [mut upstream] = site.route([app.address]);
    let done = Arc::new(AtomicBool::new(false));
    let mut load = Vec::new();
    for _ in 0..6 {
        let (mut client, done) = (site.client().await, done.clone());
        load.push(tokio::spawn(async move {
            while !done.load(SeqCst) {
                let answer = client.send("POST", "/", &[], "body").await;
                assert_eq!(answer.status(), 200, "{answer:?}");
            }
        }));
    }
    let mut client = site.client().await;
    for _ in 0..100 {
        assert_eq!(client.get("/").await.status(), 200);
        let next = Echo::start("app").await;
        let [next_upstream] = site.route([next.address]);
        upstream.set_healthy(false);
        upstream.drained().await;
        drop(std::mem::replace(&mut app, next));
        upstream = next_upstream;
    }
    done.store(true, SeqCst);
    futures::future::try_join_all(load).await.unwrap();
}
