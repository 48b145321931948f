use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;

use rustix::process::Signal;

use super::put_widget;
use crate::harness::*;

/// Sends a request's head, and returns once the server has answered with this status.
fn begin(server: &Server, line: &str, headers: &str, status: &str) -> BufReader<TcpStream> {
    let mut socket = TcpStream::connect(("127.0.0.1", server.home.api_port)).unwrap();
    socket.set_read_timeout(Some(PATIENCE)).unwrap();
    let token = &server.api.token;
    write!(
        socket,
        "{line} HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer {token}\r\n{headers}\r\n\r\n"
    )
    .unwrap();
    let mut reader = BufReader::new(socket);
    let mut first = String::new();
    reader.read_line(&mut first).unwrap();
    assert!(first.contains(status), "{first}");
    reader
}

fn rest(mut reader: impl Read) -> String {
    let mut bytes = Vec::new();
    reader.read_to_end(&mut bytes).unwrap();
    String::from_utf8_lossy(&bytes).into()
}

#[test]
fn a_stop_answers_writes_in_flight_and_ends_watches_with_a_bookmark() {
    let mut server = Server::start();
    server.api.define_widgets();
    let since = revision(&put_widget(&server.api, "before"));
    let watch = format!("{WIDGETS}?watch=true&since={since}");
    let events = server.api.watch(&watch);
    let upgrade = "connection: upgrade\r\nupgrade: websocket\r\nsec-websocket-version: 13\r\nsec-websocket-key: AAAAAAAAAAAAAAAAAAAAAA==";
    let socket = begin(&server, &format!("GET /api/v1/{watch}"), upgrade, "101");
    let line = format!("PUT /api/v1/{WIDGETS}/late/spec?wait=Deleted&timeout=100s");
    let mut write = begin(
        &server,
        &line,
        "content-length: 2\r\nexpect: 100-continue",
        "100",
    );

    let address = ("127.0.0.1", server.home.api_port);
    let last = std::thread::scope(|scope| {
        let stopping = scope.spawn(|| server.stop(Signal::TERM));
        let last = events.last().unwrap();
        until("it takes no connection", || {
            TcpStream::connect(address).is_err()
        });
        write.get_mut().write_all(b"{}").unwrap();
        let answer = rest(write);
        assert!(answer.contains("201 Created"), "{answer}");
        assert_eq!(stopping.join().unwrap().code(), Some(0));
        last
    });
    assert_eq!(last.event, "bookmark");
    assert!(rest(socket).contains(r#""event":"bookmark""#));

    server.resume();
    let resumed = format!("{WIDGETS}?watch=true&since={}", last.id.unwrap());
    assert_eq!(
        server.api.watch(&resumed).change().data["metadata"]["name"],
        "late"
    );
}
