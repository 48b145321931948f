//! What workloads and fetches reach outside. Every address here is the test's own: see network.sh.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, UdpSocket};
use std::process::Command;

use serde_json::json;

use super::rig::*;
use crate::harness::*;

const LINK_LOCAL: &str = "169.254.7.7";
const ANSWER: &str = "outside";

/// Answers every request with a 404, on every address.
fn serve_outside() -> u16 {
    let listener = TcpListener::bind("0.0.0.0:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            std::thread::spawn(move || {
                let mut lines = BufReader::new(&stream).lines().map_while(Result::ok);
                lines.find(String::is_empty);
                _ = write!(stream, "HTTP/1.0 404 Not Found\r\n\r\n{ANSWER}");
            });
        }
    });
    port
}

/// The host's resolver, which gives every name the public address.
fn serve_names() {
    let socket = UdpSocket::bind("127.0.0.1:53").unwrap();
    std::thread::spawn(move || {
        let mut query = [0; 512];
        while let Ok((length, asker)) = socket.recv_from(&mut query) {
            let record = [0xc0, 12, 0, 1, 0, 1, 0, 0, 0, 9, 0, 4, 203, 0, 113, 9];
            let mut answer = [&query[..length], &record].concat();
            (answer[2], answer[3], answer[7]) = (0x81, 0x80, 1);
            socket.send_to(&answer, asker).unwrap();
        }
    });
}

fn run(script: &str) {
    Ran::from(Command::new("sh").args(["-ec", script]).output().unwrap()).succeeds();
}

#[test]
fn only_an_administrator_opens_and_anyone_narrows_at_once() {
    if ran_in_own_network() {
        return;
    }
    serve_names();
    let (port, other_port) = (serve_outside(), serve_outside());
    let rig = Rig::start(&["shop"]);
    let (admin, tenant) = (&rig.server.api, rig.server.api.tenant("shop", "admin"));
    rig.create("shop", "web", json!({}));
    rig.create("default", "web", json!({}));
    let (web, neighbour) = (rig.agent("shop", "web"), rig.agent("default", "web"));
    let reaches = |agent: &Agent, host: &str, port: u16| {
        let answer = agent.call(&format!("{host}:{port}"));
        assert!(answer == ANSWER || answer == REFUSED, "{host}: {answer}");
        answer == ANSWER
    };
    assert!(reaches(&web, PUBLIC, port) && reaches(&web, "anything.test", port));
    for host in [
        OWN,
        PRIVATE,
        LINK_LOCAL,
        "240.0.0.1",
        "198.18.0.1",
        "198.19.255.2",
    ] {
        assert!(!reaches(&web, host, port), "{host}");
    }
    assert_eq!(web.resolve("host.svc"), NO_SUCH_NAME);
    assert!(reaches(&web, "203.0.113.77", port));
    run("ip address add 203.0.113.77/32 dev lo");
    until("the host's new address is closed", || {
        web.call(&format!("203.0.113.77:{port}")) == REFUSED
    });

    let policy = |name| format!("namespaces/shop/networkpolicies/{name}");
    let open = json!({"allowTo": [{"cidr": "10.9.0.0/16", "ports": [port]}, {"host": true, "ports": [port]}]});
    let path = format!("{}/spec", policy("open"));
    tenant
        .put(&path, &open)
        .refused(403, &["spec.allowTo", "administrator"]);
    let bad = json!({"onlyTo": [{"cidr": "10.0.0.0/8; flush ruleset"}]});
    tenant
        .put(&path, &bad)
        .refused(422, &["spec.onlyTo[0].cidr"]);
    tenant
        .put(&path, &json!({"onlyTo": [{}]}))
        .refused(422, &["cidr or host"]);
    enforce(admin, &policy("open"), open);
    for host in [PRIVATE, OWN, "host.svc"] {
        assert!(
            reaches(&web, host, port) && !reaches(&web, host, other_port),
            "{host}"
        );
    }
    assert!(!reaches(&web, LINK_LOCAL, port) && !reaches(&neighbour, PRIVATE, port));
    let aimed = json!({"spec": {"services": ["other"]}});
    tenant
        .patch(&policy("open"), &aimed)
        .refused(403, &["administrator"]);

    // What an only list names is not opened by it, and a connection that is open ends.
    web.ask("hold", &[("to", &format!("{PUBLIC}:{port}"))]);
    let only = json!({"onlyTo": [{"cidr": "10.0.0.0/8"}, {"cidr": "169.254.0.0/16"}]});
    enforce(&tenant, &policy("narrow"), only);
    assert_eq!(web.ask("use-held", &[]), "ConnectionResetError");
    assert!(reaches(&web, PRIVATE, port) && reaches(&neighbour, PUBLIC, port));
    for host in [PUBLIC, LINK_LOCAL, OWN, "host.svc"] {
        assert!(!reaches(&web, host, port), "{host}");
    }
    remove(&tenant, &policy("narrow"));
    assert!(reaches(&web, PUBLIC, port));

    let rule = json!({"expression": "false", "message": "no policies here"});
    let veto = json!({"pluginRef": {"name": "cel"}, "match": {"kinds": ["NetworkPolicy"]}, "settings": {"rules": [rule]}});
    let guard = policy("veto").replace("networkpolicies", "guards");
    admin.put(&format!("{guard}/spec"), &veto).expect(201);
    enforce(
        admin,
        &policy("sealed"),
        json!({"locked": true, "onlyTo": []}),
    );
    admin.delete(&guard).expect(200);
    tenant.delete(&policy("sealed")).refused(403, &["locked"]);
    let unlocked = json!({"spec": {"locked": false}});
    tenant
        .patch(&policy("sealed"), &unlocked)
        .refused(403, &["locked"]);
    enforce(
        &tenant,
        &policy("wide"),
        json!({"onlyTo": [{"cidr": "0.0.0.0/0"}]}),
    );
    assert!(!reaches(&web, PUBLIC, port));
    assert_eq!(web.resolve("anything.test"), NO_SUCH_NAME);
    assert!(web.call("web:80").starts_with("one web-"));
}

#[test]
fn builds_and_fetches_keep_to_the_namespaces_rules() {
    if ran_in_own_network() {
        return;
    }
    let port = serve_outside();
    let rig = Rig::start(&["shop"]);
    let (api, mut count) = (&rig.server.api, 0);
    let mut failure = |spec| {
        count += 1;
        rig.create("shop", &format!("try-{count}"), spec);
        condition(&rig.settled("shop", &format!("try-{count}")), "Ready")["message"].to_string()
    };
    // Whether a build, git and an image pull get to the host. Each then fails in a way that tells.
    let mut reach = |host: &str| {
        let command = format!(
            "python3 -c \"import socket; socket.create_connection(('{host}', {port}))\" && exit 42"
        );
        let build = failure(json!({"build": {"command": command}}));
        let name = [(PUBLIC, "public"), (PRIVATE, "private"), (OWN, "own")];
        let name = name.iter().find(|(address, _)| *address == host).unwrap().1;
        let git = failure(
            json!({"source": {"git": {"url": format!("http://{name}.test:{port}/a.git")}}}),
        );
        assert!(
            git.contains("no such repository") || git.contains("NetworkPolicy"),
            "{git}"
        );
        let image =
            failure(json!({"source": {"image": format!("{name}.test:{port}/a")}, "build": {}}));
        assert_says(&image, &["cannot pull"]);
        [
            build.contains("status 42"),
            git.contains("no such repository"),
            !image.contains("private address"),
        ]
    };
    assert_eq!(reach(PUBLIC), [true; 3]);
    assert_eq!(reach(PRIVATE), [false; 3]);
    assert_eq!(reach(OWN), [false; 3]);
    let range = json!([{"cidr": "10.9.9.9/32", "ports": [port]}]);
    enforce(
        api,
        "namespaces/shop/networkpolicies/ours",
        json!({"allowTo": range, "onlyTo": range}),
    );
    assert_eq!(reach(PRIVATE), [true; 3]);
    assert_eq!(reach(PUBLIC), [false; 3]);
}

#[test]
fn rules_hold_from_a_workloads_first_packet_and_against_a_forged_address() {
    if ran_in_own_network() {
        return;
    }
    let first = json!({"env": {"FIRST_CALL": format!("{PUBLIC}:{}", serve_outside())}});
    let mut rig = Rig::start(&["shop"]);
    // The policy is paused, so only the starts themselves can put it in force.
    let policy = json!({
        "metadata": {"annotations": {"crossplane.io/paused": "true"}},
        "spec": {"services": ["sealed"], "onlyTo": []},
    });
    let path = "namespaces/shop/networkpolicies/sealed";
    rig.server.api.put(path, &policy).expect(201);
    rig.create("shop", "sealed", first.clone());
    rig.create("shop", "free", first);
    let (sealed, free) = (rig.agent("shop", "sealed"), rig.agent("shop", "free"));
    let first_calls = || [&sealed, &free].map(|agent| agent.ask("seen", &[]));
    assert_eq!(first_calls(), [REFUSED, ANSWER]);

    rig.server.stop(rustix::process::Signal::TERM);
    rig.server.home.run(&["down"]).succeeds();
    rig.server.resume();
    for agent in [&sealed, &free] {
        let visit = || agent.0.client.get(&agent.0.url).send();
        until("it is back", || visit().is_ok_and(|it| it.status() == 200));
    }
    assert_eq!(first_calls(), [REFUSED, ANSWER]);

    // No workload may change its addresses, so the test does it for one.
    let address = free.ask("address", &[]);
    let mark = format!("{}/shop/sealed\0", rig.source);
    let mut processes = std::fs::read_dir("/proc")
        .unwrap()
        .flatten()
        .map(|it| it.path());
    let is_it = |it: &std::path::PathBuf| {
        std::fs::read_to_string(it.join("cmdline")).is_ok_and(|it| it.ends_with(&mark))
    };
    let network = processes.find(is_it).unwrap().join("ns/net");
    run(&format!(
        "nsenter --net={} ip address add {address}/32 dev eth0",
        network.display()
    ));
    let listener = UdpSocket::bind("0.0.0.0:0").unwrap();
    listener.set_read_timeout(Some(PATIENCE)).unwrap();
    let to = format!("{PUBLIC}:{}", listener.local_addr().unwrap().port());
    for agent in [&sealed, &free] {
        assert!(
            agent
                .ask("send", &[("to", &to), ("as", &address)])
                .starts_with("one ")
        );
    }
    let mut datagram = [0; 100];
    listener.recv(&mut datagram).unwrap();
    assert!(datagram.starts_with(b"one free-"));
}
