//! Drains, to listeners of the test's own.

use std::io::Read;
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;

use rustls::pki_types::PrivatePkcs8KeyDer;
use rustls::{ServerConfig, ServerConnection, StreamOwned};

use super::*;

const DRAINS: &str = "namespaces/default/logdrains";
const LOOPBACK: [&str; 2] = ["--allow-private", "127.0.0.0/8"];

fn drain(api: &Api, name: &str, spec: Value) -> String {
    let path = format!("{DRAINS}/{name}");
    api.put(&format!("{path}/spec"), &spec).expect(201);
    path
}

fn token(api: &Api, value: &str) {
    let data = json!({"data": {"token": value}});
    let answer = api.put("namespaces/default/secrets/drain/spec", &data);
    assert!(answer.status < 300, "{}", answer.text);
}

#[test]
fn an_http_drain_gets_its_services_lines_in_order_through_outages_of_both_sides() {
    let (mut rig, peer) = (Rig::start(&LOOPBACK), Peer::start());
    let api = rig.server.api.clone();
    let spec = json!({
        "url": peer.reply("/logs", 503),
        "tokenRef": {"name": "drain", "key": "token"},
        "services": ["shop"],
        "sources": ["app"],
    });
    let path = drain(&api, "out", spec);
    assert_says(&await_condition(&api, &path, "Ready", "False"), &["drain"]);
    token(&api, "first");
    await_condition(&api, &path, "Ready", "True");

    rig.run("other", json!({"env": {"WHO": "another"}}));
    let site = rig.run("shop", json!({}));
    rig.say("shop", &site, "a", 3000);
    assert_says(&await_condition(&api, &path, "Ready", "False"), &["503"]);
    assert!(api.get(&path).expect(200)["status"]["pendingSince"].is_string());
    token(&api, "second");
    rig.server.stop(Signal::KILL);
    site.text("/say/b/5");
    peer.reply("/logs", 204);
    let refused = peer.received("/logs").len();
    rig.server.resume();

    let delivered = |count: usize| {
        eventually("the lines arrive", || {
            let posts = peer.received("/logs").split_off(refused);
            assert!(
                posts
                    .iter()
                    .all(|it| it.headers["authorization"] == "Bearer second")
            );
            let lines = posts.iter().flat_map(|post| post.body.lines());
            let lines: Vec<Value> = lines.map(|it| serde_json::from_str(it).unwrap()).collect();
            (lines.len() >= count).then_some(lines)
        })
    };
    let lines = delivered(3006);
    let all = [
        vec!["hello from the app".into()],
        numbered("a", 3000),
        numbered("b", 5),
    ]
    .concat();
    assert!(lines.iter().map(text).eq(all));
    assert_eq!(
        [&lines[0]["namespace"], &lines[0]["service"]],
        ["default", "shop"]
    );
    await_condition(&rig.server.api, &path, "Ready", "True");

    // The batch before this one is recorded as delivered, so at most this one comes again.
    site.text("/say/c/1");
    delivered(3007);
    rig.server.crash_and_restart();
    site.text("/say/d/1");
    let rest = eventually("the last line arrives", || {
        let rest: Vec<_> = delivered(3008)[3006..].iter().map(text).collect();
        rest.ends_with(&["d 0".into()]).then_some(rest)
    });
    assert!(
        rest == ["c 0", "d 0"] || rest == ["c 0", "c 0", "d 0"],
        "{rest:?}"
    );
}

fn accept(listener: &TcpListener) -> TcpStream {
    listener.set_nonblocking(true).unwrap();
    let (stream, _) = eventually("the drain connects", || listener.accept().ok());
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    stream
}

/// Reads one message, which its length leads.
fn message(stream: &mut impl BufRead) -> String {
    let mut length = Vec::new();
    stream.read_until(b' ', &mut length).unwrap();
    let length = str::from_utf8(&length).unwrap().trim().parse().unwrap();
    let mut message = String::new();
    stream.take(length).read_to_string(&mut message).unwrap();
    message
}

#[test]
#[expect(deprecated, reason = "ring is the one crypto provider in the tree")]
fn syslog_gets_rfc_5424_over_tcp_and_tls_and_the_lines_of_its_outage() {
    let mut home = Installation::new();
    let identity = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
    let roots = home.file("roots.pem", identity.cert.pem());
    home.environment.push(("SSL_CERT_FILE", roots.into()));
    let rig = Rig::start_in(home, &LOOPBACK);
    let api = &rig.server.api;
    let listen = |port| TcpListener::bind(("127.0.0.1", port)).unwrap();
    let [plain, secure] = [free_port(), free_port()];
    let listeners = [plain, secure].map(listen);
    token(api, r#"a"b]c"#);
    let url = format!("syslog://127.0.0.1:{plain}");
    let path = drain(api, "plain", json!({"url": url, "sources": ["app"]}));
    let spec = json!({
        "url": format!("syslog+tls://localhost:{secure}"),
        "tokenRef": {"name": "drain", "key": "token"},
        "sources": ["request"],
    });
    drain(api, "secure", spec);
    let site = rig.run("shop", json!({}));

    let [listener, secure] = listeners;
    let mut stream = BufReader::new(accept(&listener));
    let first = message(&mut stream);
    let words: Vec<_> = first.splitn(7, ' ').collect();
    assert_eq!(words[0], "<14>1");
    words[1].parse::<jiff::Timestamp>().unwrap();
    assert_eq!(words[2..6], ["shop.default", "shop", "shop-1-0", "app"]);
    assert!(words[6].starts_with(r#"[setpoint@32473 deploy="shop-1" cursor=""#));
    assert!(first.ends_with("] hello from the app"), "{first}");

    drop((stream, listener));
    rig.say("shop", &site, "missed", 20);
    await_condition(api, &path, "Ready", "False");
    let mut stream = BufReader::new(accept(&listen(plain)));
    let texts =
        std::iter::repeat_with(|| message(&mut stream).split_once("] ").unwrap().1.to_owned());
    let texts = texts.skip_while(|text| text.starts_with("hello")).take(20);
    assert_eq!(Vec::from_iter(texts), numbered("missed", 20));
    await_condition(api, &path, "Ready", "True");

    let key = PrivatePkcs8KeyDer::from(identity.signing_key.serialize_der());
    let config = ServerConfig::builder().with_no_client_auth();
    let config = config.with_single_cert(vec![identity.cert.der().clone()], key.into());
    let session = ServerConnection::new(Arc::new(config.unwrap())).unwrap();
    let mut stream = BufReader::new(StreamOwned::new(session, accept(&secure)));
    let said = r#" token="a\"b\]c"] GET shop.default.localhost /say/missed/20 200"#;
    assert_says(&message(&mut stream), &[said]);
}

#[test]
fn a_drain_goes_only_where_a_webhook_may_and_only_for_one_who_may_read_the_logs() {
    let (mut server, peer) = (
        Server::start_in(Installation::new(), &LOOPBACK),
        Peer::start(),
    );
    let address = peer.url.trim_start_matches("http://");
    let path = drain(
        &server.api,
        "out",
        json!({"url": format!("syslog://{address}")}),
    );
    await_condition(&server.api, &path, "Ready", "True");
    let role = json!({"rules": [{"resources": ["logdrains"], "verbs": ["*"]}]});
    (server
        .api
        .put("namespaces/default/roles/drainer/spec", &role))
    .expect(201);
    let drainer = server.api.tenant("default", "drainer");
    let new = format!("{DRAINS}/new/spec");
    (drainer.put(&new, &json!({"url": peer.url}))).refused(403, &["services"]);

    server.flags.clear();
    server.crash_and_restart();
    let why = await_condition(&server.api, &path, "Ready", "False");
    assert_says(&why, &["--allow-private"]);
    for (url, word) in [
        (format!("http://{address}"), "--allow-private"),
        (format!("syslog+tls://{address}"), "--allow-private"),
        (
            format!("syslog://{}", address.replace("127.0.0.1", "0x7f.1")),
            "--allow-private",
        ),
        (format!("syslog://me:word@{address}"), "password"),
        (format!("udp://{address}"), "syslog+tls://"),
    ] {
        (server.api.put(&new, &json!({"url": url}))).refused(422, &["spec.url", word]);
    }
}
