//! Agents in namespaces, and a network in which every address is the test's own.

use std::process::Command;

use serde_json::{Value, json};

use crate::harness::*;
pub use crate::services::rig::{Repository, Site, assert_says, await_condition};

pub struct Rig {
    pub server: Server,
    /// The agent's repository. It is also on each agent's command line.
    pub source: String,
}

pub struct Agent(pub Site);

pub fn service(ns: &str, name: &str) -> String {
    format!("namespaces/{ns}/services/{name}")
}

impl Rig {
    pub fn start(namespaces: &[&str]) -> Self {
        let server = Server::start();
        let file = server.home.file("agent/agent.py", include_str!("agent.py"));
        let source = file.strip_suffix("/agent.py").unwrap().to_owned();
        Repository::init(&source, "main");
        for name in namespaces {
            let path = format!("namespaces/{name}");
            server.api.put(&path, &json!({})).expect(201);
        }
        Self { server, source }
    }

    /// Creates a Service of the agent, with these fields too.
    pub fn create(&self, ns: &str, name: &str, more: Value) {
        let mut spec = json!({
            "source": {"git": {"url": self.source}},
            "build": {"command": "true"},
            "start": {"command": format!("exec python3 agent.py {}/{ns}/{name}", self.source)},
        });
        for (field, value) in more.as_object().unwrap() {
            spec[field] = value.clone();
        }
        let path = format!("{}/spec", service(ns, name));
        self.server.api.put(&path, &spec).expect(201);
    }

    /// The Service, once it has gone live or failed.
    pub fn settled(&self, ns: &str, name: &str) -> Value {
        let path = format!("{}?wait=Ready&timeout=100s", service(ns, name));
        self.server.api.get(&path).expect(200)
    }

    #[track_caller]
    pub fn ready(&self, ns: &str, name: &str) -> Value {
        let service = self.settled(ns, name);
        let ready = condition(&service, "Ready");
        assert_eq!(ready["status"], "True", "{ready}");
        service
    }

    #[track_caller]
    pub fn agent(&self, ns: &str, name: &str) -> Agent {
        let service = self.ready(ns, name);
        let url = service["status"]["url"].as_str().unwrap();
        Agent(Site::at(&self.server.home, url))
    }

    pub fn logs(&self, ns: &str, name: &str) -> String {
        let path = format!("{}/logs", service(ns, name));
        self.server.api.get(&path).text
    }
}

/// Writes a Quota or a NetworkPolicy, and waits until it is in force.
#[track_caller]
pub fn enforce(api: &Api, path: &str, spec: Value) {
    let answer = api.put(&format!("{path}/spec?wait=Ready&timeout=100s"), &spec);
    assert!([200, 201].contains(&answer.status), "{}", answer.text);
    let object = answer.expect(answer.status);
    assert_eq!(condition(&object, "Ready")["status"], "True", "{object}");
}

#[track_caller]
pub fn remove(api: &Api, path: &str) {
    api.delete(path).expect(200);
    until("it is gone", || api.get(path).status == 404);
}

impl Agent {
    pub fn request(what: &str, given: &[(&str, &str)]) -> String {
        let mut query = url::form_urlencoded::Serializer::new(String::new());
        format!("/{what}?{}", query.extend_pairs(given).finish())
    }

    #[track_caller]
    pub fn ask(&self, what: &str, given: &[(&str, &str)]) -> String {
        self.0.text(&Self::request(what, given))
    }

    /// Who answered at HOST:PORT, or Python's name for the error.
    #[track_caller]
    pub fn call(&self, to: &str) -> String {
        self.ask("call", &[("to", to)])
    }

    #[track_caller]
    pub fn resolve(&self, name: &str) -> String {
        self.ask("resolve", &[("name", name)])
    }
}

pub const PUBLIC: &str = "203.0.113.9";
pub const OWN: &str = "198.51.100.7";
pub const PRIVATE: &str = "10.9.9.9";
pub const REFUSED: &str = "ConnectionRefusedError";
pub const NO_SUCH_NAME: &str = "gaierror";

/// Runs the calling test again in a network and with mounts of its own, and returns true if it did.
pub fn ran_in_own_network() -> bool {
    const INSIDE: &str = "TEST_IN_OWN_NETWORK";
    if std::env::var_os(INSIDE).is_some() {
        return false;
    }
    if let Err(error) = std::fs::File::options().write(true).open("/dev/net/tun") {
        assert!(std::env::var_os("CI").is_none(), "/dev/net/tun: {error}");
        eprintln!("skipped: /dev/net/tun: {error}");
        return true;
    }
    let mut again = Command::new("unshare");
    again
        .args(["-rmn", "sh", "-ec", include_str!("network.sh")])
        .arg(std::env::current_exe().unwrap())
        .arg(std::thread::current().name().unwrap());
    let output = again.env(INSIDE, "1").output().unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert!(text.contains("ok. 1 passed"), "{text}");
    true
}
