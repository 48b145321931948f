//! Logs and figures as data, autoscaling, and what a reboot leaves.

mod drains;
mod figures;
mod reboot;
mod scaling;
mod searching;

use std::io::{BufRead, BufReader};

use reqwest::Method;
use rustix::process::Signal;
use serde_json::{Value, json};

use super::processes::machine;
use super::rig::*;
use crate::harness::*;

/// A server, and a repository with `app.py` for its Services.
struct Rig {
    server: Server,
    source: Value,
}

fn service(name: &str) -> String {
    match name.split_once('/') {
        Some((namespace, name)) => format!("namespaces/{namespace}/services/{name}"),
        None => format!("namespaces/default/services/{name}"),
    }
}

impl Rig {
    fn start(flags: &[&str]) -> Self {
        Self::start_in(Installation::new(), flags)
    }

    fn start_in(home: Installation, flags: &[&str]) -> Self {
        home.file("repo/app.py", include_str!("app.py"));
        home.file("repo/index.html", "a page");
        let repository = Repository::init(home.scratch.path().join("repo"), "main");
        Self {
            source: json!({"git": {"url": format!("file://{}", repository.0.display())}}),
            server: Server::start_in(home, flags),
        }
    }

    /// Creates or replaces the Service `NAME` or `NAMESPACE/NAME`, and waits until it is ready.
    #[track_caller]
    fn run(&self, name: &str, mut spec: Value) -> Site {
        spec["source"] = self.source.clone();
        let path = format!("{}/spec?wait=Ready&timeout=100s", service(name));
        let answer = self.server.api.put(&path, &spec);
        assert!(answer.status < 300, "{}", answer.text);
        let object: Value = serde_json::from_str(&answer.text).unwrap();
        assert_eq!(condition(&object, "Ready")["status"], "True", "{object}");
        let url = object["status"]["url"].as_str().unwrap_or("https://none");
        Site::at(&self.server.home, url)
    }

    fn delete(&self, name: &str) {
        let path = format!("{}?wait=Deleted&timeout=100s", service(name));
        self.server.api.delete(&path).expect(200);
    }

    #[track_caller]
    fn stream(&self, name: &str, query: &str) -> impl Iterator<Item = Value> + use<> {
        let path = format!("{}/logs?{query}", service(name));
        let response = self.server.api.request(Method::GET, &path).send().unwrap();
        assert_eq!(response.status(), 200, "{}", response.text().unwrap());
        let deadline = std::time::Instant::now() + PATIENCE;
        let lines = BufReader::new(response).lines().map_while(Result::ok);
        lines
            .inspect(move |_| assert!(std::time::Instant::now() < deadline, "no more lines came"))
            .filter_map(|line| serde_json::from_str(&line).ok())
    }

    #[track_caller]
    fn lines(&self, name: &str, query: &str) -> Vec<Value> {
        self.stream(name, query).collect()
    }

    #[track_caller]
    fn texts(&self, name: &str, query: &str) -> Vec<String> {
        self.stream(name, query).map(|line| text(&line)).collect()
    }

    /// Has the app print `WORD 0`, `WORD 1` and so on, and waits until all of that is logged.
    fn say(&self, name: &str, site: &Site, word: &str, count: usize) {
        site.text(&format!("/say/{word}/{count}"));
        let last = format!("{word} {}", count - 1);
        until("the lines are logged", || {
            self.texts(name, "source=app&tail=1") == [last.clone()]
        });
    }

    /// As a loss of power does: neither process gets to do anything more.
    fn reboot(&mut self) {
        let machine = machine(&self.server.home);
        self.server.stop(Signal::KILL);
        machine.signal(Signal::KILL);
        until("the machine is gone", || {
            !setpoint_machine::is_running(&self.server.home.data_dir)
        });
        self.server.resume();
    }
}

fn text(line: &Value) -> String {
    line["text"].as_str().unwrap().into()
}

fn numbered(word: &str, count: usize) -> Vec<String> {
    (0..count).map(|n| format!("{word} {n}")).collect()
}

fn answers(site: &Site) -> bool {
    let sent = site.client.get(&site.url).send();
    sent.is_ok_and(|answer| answer.status() == 200)
}
