//! `setpoint exec`.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::net::TcpStream;
use std::process::{Child, Stdio};

use serde_json::json;
use tungstenite::Message;
use tungstenite::client::IntoClientRequest;

use super::jobs::{deploy, live};
use super::rig::*;
use crate::harness::*;

const EXECS: &str = "namespaces/default/execs";

fn exec(home: &Installation, script: &str) -> Ran {
    home.run(&["exec", "shop", "--", "sh", "-c", script])
}

/// A client whose command has begun, and stays.
fn lingering(home: &Installation) -> Child {
    let script = "echo $$ > /tmp/pid; echo in; exec sleep 600";
    let mut command = home.command(&["exec", "shop", "--", "sh", "-c", script]);
    command.stdout(Stdio::piped()).stderr(Stdio::piped());
    let (mut client, mut line) = (command.spawn().unwrap(), String::new());
    let mut output = BufReader::new(client.stdout.as_mut().unwrap());
    output.read_line(&mut line).unwrap();
    assert_eq!(line, "in\n");
    client
}

#[test]
fn exec_runs_beside_the_app_with_its_streams_its_exit_code_and_a_record() {
    let server = Server::start();
    let (api, home) = (&server.api, &server.home);
    // What tells one container, user and environment from another.
    let facts = "readlink /proc/self/ns/net /proc/self/ns/mnt /proc/self/ns/pid; cat /proc/self/cgroup; \
                 grep -E '^(Uid|CapEff|NoNewPrivs|Seccomp):' /proc/self/status; pwd; echo $V $PORT $PATH";
    let start = format!("({facts}) > facts; exec busybox httpd -f -p $PORT");
    let service = deploy(&server, json!({"start": {"command": start}}));
    let site = Site::at(home, service["status"]["url"].as_str().unwrap());
    assert_eq!(exec(home, facts).succeeds(), site.text("/facts"));

    let ran = exec(home, "echo out; echo err >&2; cat; test -t 1 || exit 9");
    assert_eq!((ran.code, &*ran.stdout), (Some(9), "out\n"));
    assert!(ran.stderr.starts_with("err\n"), "{ran:?}");
    (home.run(&["exec", "shop", "--", "nosuch"])).fails_with(&["cannot run \"nosuch\""]);
    (home.run(&["exec", "shop", "--instance", "other-1-0"])).fails_with(&["not an instance"]);

    let mut random = fastrand::Rng::with_seed(6);
    let bytes: Vec<u8> = (0..3 << 20).map(|_| random.u8(..)).collect();
    let input = File::open(home.file("input", &bytes)).unwrap();
    let mut cat = home.command(&["exec", "-i", "shop", "--", "cat"]);
    assert!(cat.stdin(input).output().unwrap().stdout == bytes);

    let ran = home.run(&[
        "exec",
        "-t",
        "shop",
        "--",
        "sh",
        "-c",
        "test -t 0 && echo yes > /dev/tty",
    ]);
    assert_eq!(ran.succeeds(), "yes\r\n");
    let address = api.url.trim_start_matches("http://");
    let url = format!("ws://{address}/api/v1/{SHOP}/exec?terminal=100x30");
    let mut request = url.into_client_request().unwrap();
    let bearer = format!("Bearer {}", api.token).parse().unwrap();
    request.headers_mut().insert("authorization", bearer);
    let (mut socket, _) =
        tungstenite::client(request, TcpStream::connect(address).unwrap()).unwrap();
    for frame in ["\x04{\"columns\":120,\"rows\":40}", "\0stty size; exit 5\n"] {
        socket
            .send(Message::binary(frame.as_bytes().to_vec()))
            .unwrap();
    }
    let mut seen = String::new();
    while let Ok(message) = socket.read() {
        seen += &String::from_utf8_lossy(&message.into_data());
    }
    assert_says(&seen, &["40 120", "\x03{\"exitCode\":5}"]);

    let as_role = |role| {
        let mut command = home.command(&["exec", "shop", "--", "true"]);
        command.env("SETPOINT_TOKEN", api.tenant("default", role).token);
        Ran::from(command.output().unwrap())
    };
    let rules = json!([{"resources": ["services", "deploys", "jobs"], "verbs": ["*"]}]);
    let role = json!({"spec": {"rules": rules}});
    (api.put("namespaces/default/roles/releaser", &role)).expect(201);
    for role in ["viewer", "releaser"] {
        as_role(role).fails_with(&["may not create execs"]);
    }
    let before = api.head();
    as_role("developer").succeeds();
    let events = api.get(&format!("events?since={before}")).expect(200);
    let mut events = events["items"].as_array().unwrap().iter();
    let event = events.find(|event| event["kind"] == "Exec" && event["action"] == "created");
    assert_says(
        &event.unwrap().to_string(),
        &["token:default/test-", "shop-1-0-"],
    );

    let open = || api.get(EXECS).expect(200);
    let has_ended = || exec(home, "kill -0 $(cat /tmp/pid)").code == Some(1);
    let mut left = lingering(home);
    assert!(!has_ended());
    left.kill().unwrap();
    left.wait().unwrap();
    until("a command whose client left has ended", has_ended);
    until("no session is listed", || names(&open()).is_empty());

    let ended = lingering(home);
    api.delete(&format!("{EXECS}/{}", names(&open())[0]))
        .expect(200);
    Ran::from(ended.wait_with_output().unwrap()).fails_with(&["was deleted"]);
    until("a deleted session's command has ended", has_ended);

    let replaced = lingering(home);
    live(change(api, json!({"env": {"V": "two"}})));
    assert!(!replaced.wait_with_output().unwrap().status.success());
    assert_eq!(exec(home, "cat built").succeeds(), "two");
}
