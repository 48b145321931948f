//! What the app and the client see of each other.

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::apps::{Echo, Scripted, closed_port};
use crate::fixture::{HOST, Site, read_until, text};

#[tokio::test]
async fn a_host_matches_in_any_case_with_a_port_or_a_trailing_dot() {
    let (site, app) = (Site::start(), Echo::start("app").await);
    site.route([app.address]);
    for (hosts, status) in [
        ("\nhost: WEB.Team.localhost", "200"),
        ("\nhost: web.team.localhost.:8443", "200"),
        ("\nhost: other.team.localhost", "404"),
        ("\nhost: [::1]:8443", "404"),
        ("\nhost: web.team.localhost:x", "400"),
        ("\nhost: me@web.team.localhost", "400"),
        ("\nhost: web.team.localhost\nhost: other", "400"),
        ("", "400"),
    ] {
        let answer = site.exchange(&format!("GET / HTTP/1.1{hosts}")).await;
        assert_eq!(&answer[9..12], status, "{hosts}: {answer}");
    }
}

#[tokio::test]
async fn forwarding_headers_are_ours_and_hop_by_hop_ones_are_dropped() {
    let (site, app) = (Site::start(), Echo::start("app").await);
    site.route([app.address]);
    let names = [
        "x-forwarded-for",
        "x_forwarded_for",
        "x-forwarded-ssl",
        "forwarded",
        "x-real-ip",
        "keep-alive",
        "x-hop",
    ];
    let forged = names.map(|name| format!("\n{name}: forged")).concat();
    let head = format!(
        "GET /a?b HTTP/1.1\nhost: {HOST}{forged}\nconnection: x-hop, x-forwarded-proto\nx-kept: 1"
    );
    let answer = site.exchange(&head).await;
    assert!(!answer.contains("forged"), "{answer}");
    for line in [
        "GET /a?b",
        "x-kept: 1",
        "x-forwarded-for: 127.0.0.1",
        "x-forwarded-proto: https",
        &format!("x-forwarded-host: {HOST}"),
        &format!("x-forwarded-port: {}", site.https.port()),
    ] {
        assert!(answer.lines().any(|seen| seen == line), "{line}: {answer}");
    }
}

#[tokio::test]
async fn an_http2_request_arrives_with_a_host_one_cookie_and_its_body() {
    let (site, app) = (Site::start(), Echo::start("app").await);
    site.route([app.address]);
    let answer = site
        .client()
        .await
        .send(
            "POST",
            "/a?b",
            &[("cookie", "a=1"), ("cookie", "b=2")],
            "hello",
        )
        .await;
    for line in [
        "POST /a?b",
        &format!("host: {HOST}"),
        "cookie: a=1; b=2",
        "hello",
    ] {
        assert!(
            text(&answer).lines().any(|seen| seen == line),
            "{line}: {answer:?}"
        );
    }
}

#[tokio::test]
async fn bodies_stream_both_ways_before_they_end() {
    let (site, app) = (Site::start(), Scripted::start().await);
    site.route([app.address()]);
    let head = format!("POST / HTTP/1.1\r\nhost: {HOST}\r\ntransfer-encoding: chunked\r\n\r\n");
    let mut client = site.open(&head).await;
    client.write_all(b"1\r\n.\r\n").await.unwrap();
    let (mut app, _) = app.accept().await;
    app.write_all(b"HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n")
        .await
        .unwrap();
    for _ in 0..3 {
        client.write_all(b"4\r\nping\r\n").await.unwrap();
        assert!(read_until(&mut app, "ping").await.ends_with("ping"));
        app.write_all(b"4\r\npong\r\n").await.unwrap();
        assert!(read_until(&mut client, "pong").await.ends_with("pong"));
    }
}

#[tokio::test]
async fn an_http10_app_does_not_end_the_clients_connection() {
    let (site, app) = (Site::start(), Scripted::start().await);
    site.route([app.address()]);
    let mut client = site.open("").await;
    for _ in 0..2 {
        client
            .write_all(format!("GET / HTTP/1.1\r\nhost: {HOST}\r\n\r\n").as_bytes())
            .await
            .unwrap();
        app.accept()
            .await
            .0
            .write_all(b"HTTP/1.0 200 OK\r\nconnection: close\r\n\r\nold")
            .await
            .unwrap();
        let answer = read_until(&mut client, "\r\n0\r\n\r\n").await;
        assert!(
            answer.starts_with("HTTP/1.1 200") && answer.contains("old"),
            "{answer}"
        );
    }
}

#[tokio::test]
async fn no_tunnel_opens_for_h2c_or_unasked() {
    let (site, app) = (Site::start(), Scripted::start().await);
    site.route([app.address()]);
    let mut client = site
        .open(&format!(
            "GET / HTTP/1.1\r\nhost: {HOST}\r\nconnection: upgrade\r\nupgrade: h2c\r\n\r\n"
        ))
        .await;
    let (mut app, head) = app.accept().await;
    assert!(!head.contains("upgrade"), "{head}");
    app.write_all(b"HTTP/1.1 101 Switching\r\nconnection: upgrade\r\nupgrade: h2c\r\n\r\n")
        .await
        .unwrap();
    assert!(read_until(&mut client, "\r\n").await.contains("502"));
}

#[tokio::test]
async fn error_pages_say_why() {
    let (site, port) = (Site::start(), closed_port());
    let mut client = site.client().await;
    assert!(text(&client.get("/").await).starts_with("404 Not Found\n\nNo service is routed"));
    let [upstream] = site.route([port.local_addr().unwrap()]);
    let answer = client.get("/").await;
    assert!(
        answer.status() == 502 && text(&answer).contains("connection refused"),
        "{answer:?}"
    );
    upstream.set_healthy(false);
    let answer = client.get("/").await;
    assert!(
        answer.status() == 503 && text(&answer).contains("healthy"),
        "{answer:?}"
    );
}

#[tokio::test]
async fn http_redirects_routed_hosts_to_the_https_port() {
    let site = Site::start();
    site.route([]);
    let location = format!("location: https://{HOST}:{}/a?b\r\n", site.https.port());
    for (host, status, redirected) in [(HOST, "308", true), ("example.com", "404", false)] {
        let mut stream = TcpStream::connect(site.http).await.unwrap();
        stream
            .write_all(format!("POST /a?b HTTP/1.1\r\nhost: {host}:80\r\n\r\n").as_bytes())
            .await
            .unwrap();
        let head = read_until(&mut stream, "\r\n\r\n").await;
        assert_eq!(
            (&head[9..12], head.contains(&location)),
            (status, redirected),
            "{head}"
        );
    }
}

#[tokio::test]
async fn silent_clients_are_cut_off() {
    let site = Site::start();
    let mut no_handshake = TcpStream::connect(site.https).await.unwrap();
    let mut half_a_head = site.open("GET / HT").await;
    let mut no_preface = site.connect("localhost", "h2").await.unwrap();
    tokio::time::pause();
    let all_closed = async {
        let mut rest = Vec::new();
        let _ = no_handshake.read_to_end(&mut rest).await;
        let _ = half_a_head.read_to_end(&mut rest).await;
        let _ = no_preface.read_to_end(&mut rest).await;
    };
    // Paused time leaps to the next timer, so small steps let the sockets keep up.
    let an_hour = async {
        for _ in 0..3600 {
            tokio::time::sleep(std::time::Duration::from_secs(1)).await;
        }
    };
    tokio::select! {
        () = all_closed => {}
        () = an_hour => panic!("a silent connection stayed open"),
    }
}
