//! Render's API under `/v1`.

mod access;
mod attachments;
mod blueprints;
mod events;
mod moving;
mod observing;
mod sdk;
mod services;
mod values;

use serde_json::{Value, json};

use crate::harness::*;
use crate::services::rig::*;

/// Its page is the variable GREETING and the secret file `note`.
const START: &str =
    "echo \"$GREETING,$(cat /etc/secrets/note)\" > index.html; exec python3 -m http.server $PORT";

struct Workspace {
    server: Server,
    owner: String,
    repo: Repository,
}

impl Workspace {
    fn start() -> Self {
        Self::start_with(&[])
    }

    fn start_with(flags: &[&str]) -> Self {
        let server = Server::start_in(Installation::new(), flags);
        let repo = Repository::init(page(&server.home, "work", "page"), "main");
        let owners = server.api.get("/v1/owners?name=default").expect(200);
        Self {
            owner: text(&owners[0]["owner"]["id"]),
            server,
            repo,
        }
    }

    /// The body that creates a web service, with a merge patch.
    fn web(&self, name: &str, patch: Value) -> Value {
        let commands = json!({"buildCommand": "", "startCommand": START});
        let mut body = json!({
            "type": "web_service", "name": name, "ownerId": self.owner, "repo": self.repo.0,
            "serviceDetails": {"runtime": "python", "envSpecificDetails": commands},
        });
        json_patch::merge(&mut body, &patch);
        body
    }

    fn create(&self, body: &Value) -> Made {
        let made = self.server.api.post("/v1/services", body).expect(201);
        Made {
            id: text(&made["service"]["id"]),
            path: format!("/v1/services/{}", text(&made["service"]["id"])),
            deploy: text(&made["deployId"]),
            service: made["service"].clone(),
        }
    }

    #[track_caller]
    fn await_deploy(&self, id: &str, status: &str) -> Value {
        let deploy = eventually("the deploy ends", || {
            let deploy = self
                .server
                .api
                .get(&format!("/v1/deploys/{id}"))
                .expect(200);
            deploy.get("finishedAt").is_some().then_some(deploy)
        });
        assert_eq!(deploy["status"], status, "{deploy}");
        deploy
    }

    fn live(&self, name: &str, patch: Value) -> Made {
        let made = self.create(&self.web(name, patch));
        self.await_deploy(&made.deploy, "live");
        made
    }

    fn site(&self, made: &Made) -> Site {
        Site::at(
            &self.server.home,
            &text(&made.service["serviceDetails"]["url"]),
        )
    }
}

struct Made {
    id: String,
    path: String,
    deploy: String,
    service: Value,
}

#[track_caller]
fn text(value: &Value) -> String {
    value.as_str().unwrap().into()
}

#[track_caller]
fn refused(answer: Answer, status: u16, words: &str) {
    assert_says(&text(&answer.expect(status)["message"]), &[words]);
}

/// What callers have written since a revision. The loop goes on by itself.
fn writes_since(api: &Api, revision: u64) -> Vec<Value> {
    let events = api.get(&format!("events?since={revision}&limit=1000"));
    let mut events = events.expect(200)["items"].as_array().unwrap().clone();
    events.retain(|event| {
        let user = text(&event["user"]);
        user != "system:loop" && !user.starts_with("composition:")
    });
    events
}

/// The details of a service's newest event of a type.
#[track_caller]
fn await_event(api: &Api, service: &str, r#type: &str) -> Value {
    eventually(&format!("{type} is told"), || {
        let events = api.get(&format!("{service}/events?type={type}"));
        Some(events.expect(200).get(0)?["event"]["details"].clone())
    })
}

/// One field of each item of a list.
fn each(list: &Value, pointer: &str) -> Vec<String> {
    let items = list.as_array().unwrap().iter();
    items
        .map(|item| text(item.pointer(pointer).unwrap()))
        .collect()
}
