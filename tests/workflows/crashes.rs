//! Wherever the server dies, the outside sees each effect once, in order.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::mpsc::{Receiver, channel};

use rustix::process::{Pid, Signal, kill_process};
use setpoint_client::ServerInfo;

use super::*;

/// A system that the test answers for, one request at a time.
struct Outside {
    url: String,
    arrivals: Receiver<Arrival>,
    /// Each a path, with the key that it came with.
    effects: Vec<(String, String)>,
}

struct Arrival {
    path: String,
    key: String,
    stream: TcpStream,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Moment {
    BeforeEffect,
    BeforeReply,
    /// While the outcome is being stored, or just after.
    AfterReply,
    /// The step is stored as done, and the next has not begun.
    Boundary,
}

impl Outside {
    fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let (sender, arrivals) = channel();
        std::thread::spawn(move || {
            let mut arrivals = listener.incoming().flatten().filter_map(Arrival::read);
            _ = arrivals.try_for_each(|arrival| sender.send(arrival));
        });
        Self {
            url,
            arrivals,
            effects: Vec::new(),
        }
    }

    /// Paths under `/keyed` honour the idempotency key, and the others do not.
    fn act(&mut self, arrival: &Arrival) {
        let effect = (arrival.path.clone(), arrival.key.clone());
        if !(arrival.path.starts_with("/keyed") && self.effects.contains(&effect)) {
            self.effects.push(effect);
        }
    }

    /// Answers all else, and says what a person who looked would, until a request for the path comes or the Run ends.
    fn serve_until(&mut self, api: &Api, run: &Value, path: &str) -> Option<Arrival> {
        eventually("the request comes, or the Run ends", || {
            while let Ok(arrival) = self.arrivals.try_recv() {
                if arrival.path == path {
                    return Some(Some(arrival));
                }
                self.act(&arrival);
                arrival.reply();
            }
            let status = api.get(&path_of(run)).expect(200)["status"].take();
            let mut steps = status["steps"].as_array().unwrap().iter();
            match steps.find(|step| step["phase"] == "NeedsAnswer") {
                Some(step) => {
                    assert_eq!(step["repeatable"], false);
                    // A request may have come between the two looks.
                    if let Ok(arrival) = self.arrivals.try_recv() {
                        self.act(&arrival);
                    }
                    let mut effects = self.effects.iter();
                    let has_acted = effects.any(|(_, key)| step["idempotencyKey"] == *key);
                    let answer = if has_acted { "done" } else { "retry" };
                    let body = json!({"answer": answer, "step": step["name"]});
                    tell(api, run, "answer", body).expect(200);
                    None
                }
                None if status["phase"] == "Succeeded" => Some(None),
                None => {
                    assert_ne!(status["phase"], "Failed", "{status:#}");
                    None
                }
            }
        })
    }
}

impl Arrival {
    fn read(stream: TcpStream) -> Option<Self> {
        let mut reader = BufReader::new(&stream);
        let lines = reader.by_ref().lines().map_while(Result::ok);
        let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
        let header = |name: &str| head.iter().find_map(|line| line.strip_prefix(name));
        let mut body = vec![0; header("content-length: ")?.parse().ok()?];
        reader.read_exact(&mut body).ok()?;
        Some(Self {
            path: head[0].split(' ').nth(1)?.into(),
            key: header("idempotency-key: ")?.into(),
            stream,
        })
    }

    fn reply(mut self) {
        let reply = b"HTTP/1.1 204 \r\nconnection: close\r\n\r\n";
        _ = self.stream.write_all(reply);
    }
}

#[test]
fn killed_inside_every_request_and_at_every_boundary_each_effect_happens_once_in_order() {
    let (mut server, mut outside) = (serve(), Outside::start());
    let api = server.api.clone();
    grant(&api, &outside.url);
    let paths = ["/keyed/first", "/plain", "/keyed/last"];
    let [first, plain, last] = paths.map(|path| {
        let url = format!("{}{path}", outside.url);
        let settings = json!({"url": url, "body": {}, "idempotent": path.starts_with("/keyed")});
        json!({"name": path.rsplit('/').next(), "action": "http", "settings": settings})
    });
    put_template(&api, "t", json!({"steps": [first, plain, last]})).expect(201);

    use Moment::*;
    for moment in [BeforeEffect, BeforeReply, AfterReply, Boundary] {
        let run = api.post(RUNS, &run_of("t", json!({}))).expect(201);
        for (index, path) in paths.into_iter().enumerate() {
            let arrival = outside.serve_until(&api, &run, path).unwrap();
            if moment != BeforeEffect {
                outside.act(&arrival);
            }
            match moment {
                BeforeEffect | BeforeReply => _ = server.stop(Signal::KILL),
                AfterReply => {
                    arrival.reply();
                    server.stop(Signal::KILL);
                }
                // A server that is told to stop ends the step in flight, and so stops just on the boundary.
                Boundary => {
                    let info = ServerInfo::read(&server.home.data_dir).unwrap().unwrap();
                    let stops = server.log().matches("stopping;").count();
                    kill_process(Pid::from_raw(info.pid as i32).unwrap(), Signal::TERM).unwrap();
                    until("it stops", || {
                        server.log().matches("stopping;").count() > stops
                    });
                    arrival.reply();
                    assert!(server.stop(Signal::TERM).success());
                    assert!(outside.arrivals.try_recv().is_err());
                }
            }
            server.resume();
            if moment == Boundary {
                let steps = api.get(&path_of(&run)).expect(200)["status"]["steps"].take();
                assert_eq!(steps[index]["phase"], "Succeeded");
            }
        }
        assert!(outside.serve_until(&api, &run, "").is_none());
        let effects = std::mem::take(&mut outside.effects);
        let seen: Vec<_> = effects.iter().map(|(path, _)| path).collect();
        assert_eq!(seen, paths, "{moment:?}");
        let answers = ends(&api, &run, "Succeeded")["status"]["steps"][1]["answers"].take();
        match moment {
            BeforeEffect => assert_eq!(answers[0]["answer"], "retry"),
            BeforeReply => assert_eq!(answers[0]["answer"], "done"),
            AfterReply | Boundary => {}
        }
    }
}

#[test]
fn killed_inside_an_approval_an_apply_and_a_wait_each_goes_on_where_it_was() {
    let (mut server, mut outside) = (serve(), Outside::start());
    let api = server.api.clone();
    let caller = mint(&api, "caller", "developer");
    grant(&api, &outside.url);
    let mut note = widget("", json!({}));
    note["metadata"] = json!({"generateName": "note-"});
    let apply = |name| json!({"name": name, "action": "apply", "settings": {"object": note}});
    let url = format!("{}/keyed", outside.url);
    let steps = json!([
        {"name": "ask", "action": "approval", "settings": {"message": "go?"}},
        apply("one"),
        apply("two"),
        {"name": "wait", "action": "wait", "settings": {"kind": "Guard", "name": "late", "mayAppear": true}},
        {"name": "tell", "action": "http", "settings": {"url": url, "body": {}, "idempotent": true}},
    ]);
    put_template(&api, "t", json!({"steps": steps})).expect(201);
    let run = caller.post(RUNS, &run_of("t", json!({}))).expect(201);
    server.crash_and_restart();
    let question = awaited(&api, &run, 0);
    server.crash_and_restart();
    approve(&api, &question).expect(200);
    // As soon as each object is there, which is about when its step is stored as done.
    for count in 1..=2 {
        let mut widgets = api.watch(&format!("{WIDGETS}?watch=true"));
        for _ in 0..count {
            widgets.change();
        }
        server.crash_and_restart();
    }
    until("it waits", || {
        api.get(&path_of(&run)).expect(200)["status"]["steps"][3]["phase"] == "Waiting"
    });
    server.crash_and_restart();
    assert!(outside.arrivals.try_recv().is_err());
    let guard = holding(json!({"kinds": ["Secret"]}), "true", json!({}));
    set(&api, "namespaces/default/guards/late", &guard);
    assert!(outside.serve_until(&api, &run, "").is_none());

    assert_eq!(outside.effects.len(), 1);
    assert_eq!(
        names(&api.get("approvals").expect(200)),
        [name_of(&question)]
    );
    let steps = ends(&api, &run, "Succeeded")["status"]["steps"].take();
    let events = api.get("events?resource=widgets.example.com").expect(200);
    let written = events["items"].as_array().unwrap().iter();
    let written: Vec<_> = written.map(|event| &event["name"]).collect();
    assert_eq!(
        written,
        [&steps[1]["output"]["name"], &steps[2]["output"]["name"]]
    );
}
