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
    /// It is not killed but told to stop, and so ends the step in flight.
    Stopped,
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

    /// Answers all else until a request for the path comes or the Run ends.
    fn serve_until(&mut self, api: &Api, run: &Value, path: &str) -> Option<Arrival> {
        eventually("the request comes, or the Run ends", || {
            while let Ok(arrival) = self.arrivals.try_recv() {
                if arrival.path == path {
                    return Some(Some(arrival));
                }
                self.act(&arrival);
                arrival.reply();
            }
            (self.look_at(api, run)["phase"] == "Succeeded").then_some(None)
        })
    }

    /// The Run's status. If it asks, it is told what a person who looked would say.
    fn look_at(&mut self, api: &Api, run: &Value) -> Value {
        let status = api.get(&path_of(run)).expect(200)["status"].take();
        assert_ne!(status["phase"], "Failed", "{status:#}");
        let mut steps = status["steps"].as_array().unwrap().iter();
        if let Some(step) = steps.find(|step| step["phase"] == "NeedsAnswer") {
            assert_eq!(step["repeatable"], false);
            // A request may have come since the last look.
            self.serve();
            let mut effects = self.effects.iter();
            let has_acted = effects.any(|(_, key)| step["idempotencyKey"] == *key);
            let answer = if has_acted { "done" } else { "retry" };
            let body = json!({"answer": answer, "step": step["name"]});
            tell(api, run, "answer", body).expect(200);
        }
        status
    }

    fn serve(&mut self) {
        while let Ok(arrival) = self.arrivals.try_recv() {
            self.act(&arrival);
            arrival.reply();
        }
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
fn killed_or_stopped_inside_every_request_each_effect_happens_once_in_order() {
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
    for moment in [BeforeEffect, BeforeReply, AfterReply, Stopped] {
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
                Stopped => {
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
            if moment == Stopped {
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
            AfterReply | Stopped => {}
        }
    }
}

/// No kill can be timed between two commits, so the store is made to refuse the second.
#[test]
fn killed_at_every_boundary_and_inside_every_kind_of_step_each_effect_happens_once_in_order() {
    let (mut server, mut outside) = (serve(), Outside::start());
    let api = server.api.clone();
    let caller = mint(&api, "caller", "developer");
    grant(&api, &outside.url);
    let mut note = widget("", json!({}));
    note["metadata"] = json!({"generateName": "note-"});
    let apply = |name| json!({"name": name, "action": "apply", "settings": {"object": note}});
    let http = |name: &str| {
        let settings = json!({"url": format!("{}/{name}", outside.url), "body": {}, "idempotent": name == "keyed"});
        json!({"name": name, "action": "http", "settings": settings})
    };
    let steps = [
        http("keyed"),
        apply("one"),
        json!({"name": "ask", "action": "approval", "settings": {"message": "go?"}}),
        json!({"name": "wait", "action": "wait", "settings": {"kind": "Guard", "name": "late", "mayAppear": true}}),
        http("plain"),
        apply("two"),
    ];
    // The requests, the Widgets and the Approvals that there are once each step has acted.
    let effects = [
        [1, 0, 0],
        [1, 1, 0],
        [1, 1, 1],
        [1, 1, 1],
        [2, 1, 1],
        [2, 2, 1],
    ];
    put_template(&api, "t", json!({"steps": steps})).expect(201);
    let kill_and_freeze_at = |server: &mut Server, sql: String| {
        server.stop(Signal::KILL);
        alter_store(server, sql);
        let refusals = server.log().matches("the Run is frozen").count();
        server.resume();
        refusals
    };
    kill_and_freeze_at(&mut server, include_str!("freeze.sql").into());
    let run = caller.post(RUNS, &run_of("t", json!({}))).expect(201);

    for (index, expected) in effects.into_iter().enumerate() {
        // Inside: the step has acted, and its outcome is not stored. Then the boundary after it.
        for phase in ["Running", "Succeeded"] {
            let sql = format!("UPDATE frozen SET step = {index}, phase = '{phase}'");
            let refusals = kill_and_freeze_at(&mut server, sql);
            let mut has_waited = false;
            until("the Run stands there", || {
                outside.serve();
                let status = outside.look_at(&api, &run);
                let step = &status["steps"][index];
                if step["phase"] == "Waiting" && !std::mem::replace(&mut has_waited, true) {
                    server.crash_and_restart();
                    if step["name"] == "ask" {
                        approve(&api, &awaited(&api, &run, index)).expect(200);
                    } else {
                        let guard = holding(json!({"kinds": ["Secret"]}), "true", json!({}));
                        set(&api, "namespaces/default/guards/late", &guard);
                    }
                }
                let is_refused = server.log().matches("the Run is frozen").count() > refusals;
                step["phase"] == phase && (is_refused || status["phase"] == "Succeeded")
            });
            let count = |path| names(&api.get(path).expect(200)).len();
            let seen = [outside.effects.len(), count(WIDGETS), count("approvals")];
            assert_eq!(seen, expected, "step {index} is {phase}");
        }
    }

    server.crash_and_restart();
    let steps = ends(&api, &run, "Succeeded")["status"]["steps"].take();
    outside.serve();
    let paths: Vec<_> = outside.effects.iter().map(|(path, _)| path).collect();
    assert_eq!(paths, ["/keyed", "/plain"]);
    assert_eq!(steps[4]["answers"][0]["answer"], "done");
    let events = api.get("events?resource=widgets.example.com").expect(200);
    let written = events["items"].as_array().unwrap().iter();
    let written: Vec<_> = written.map(|event| &event["name"]).collect();
    assert_eq!(
        written,
        [&steps[1]["output"]["name"], &steps[5]["output"]["name"]]
    );
}
