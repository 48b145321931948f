//! A server whose built-in HTTP driver may reach one REST API.

use std::path::Path;

use reqwest::Method;
use serde_json::{Value, json};

use super::rest::Rest;
use crate::harness::*;

pub const RESOURCES: &str = "namespaces/default/httpresources";
pub const THING: &str = "namespaces/default/httpresources/thing";
pub const HTTP_DRIVER: &str = "plugins/http-driver";

pub struct Rig {
    pub server: Server,
    pub rest: Rest,
}

impl Rig {
    pub fn start() -> Self {
        let (server, rest) = (Server::start(), Rest::start());
        grant(&server.api, &[&rest.host]);
        Self { server, rest }
    }

    pub fn api(&self) -> &Api {
        &self.server.api
    }

    /// An HttpResource that the driver can find only by its id.
    pub fn thing(&self) -> Value {
        json!({"spec": {
            "url": self.rest.url("/things/{id}"),
            "create": {"url": self.rest.url("/things")},
            "body": {"name": "a", "size": 1},
            "pollSeconds": 1,
        }})
    }

    pub fn findable_thing(&self) -> Value {
        let mut thing = self.thing();
        thing["spec"]["find"] = json!({"url": self.rest.url("/things"), "match": ["/name"]});
        thing
    }

    #[track_caller]
    pub fn create(&self, thing: &Value) -> Value {
        self.api().put(THING, thing).expect(201);
        ready(self.api(), THING)
    }

    pub fn annotate(&self, name: &str, value: impl Into<Value>) {
        let patch = json!({"metadata": {"annotations": {name: value.into()}}});
        self.api().patch(THING, &patch).expect(200);
    }

    pub fn edit_body(&self, body: Value) {
        self.api()
            .patch(THING, &json!({"spec": {"body": body}}))
            .expect(200);
    }

    #[track_caller]
    pub fn manages(&self, object: &Value, id: u64) {
        let url = self.rest.url(&format!("/things/{id}"));
        assert_eq!(object["status"]["external"]["id"], url);
    }
}

pub fn grant(api: &Api, hosts: &[&str]) {
    let grants = Vec::from_iter(hosts.iter().map(|host| format!("http={host}")));
    api.patch(HTTP_DRIVER, &json!({"spec": {"grants": grants}}))
        .expect(200);
}

pub fn install(api: &Api, name: &str, component: &Path, grants: &[&str]) -> Answer {
    let upload = api
        .request(Method::POST, "blobs")
        .body(std::fs::read(component).unwrap());
    let blob: Value = serde_json::from_str(&Answer::from(upload).text).unwrap();
    let spec = json!({"digest": blob["digest"], "grants": grants});
    api.put(&format!("plugins/{name}"), &json!({"spec": spec}))
}

pub fn put_secret(api: &Api, namespace: &str, name: &str, data: Value) {
    let path = format!("namespaces/{namespace}/secrets/{name}");
    api.put(&path, &json!({"spec": {"data": data}})).expect(201);
}

pub fn annotated(mut object: Value, name: &str, value: &str) -> Value {
    object["metadata"]["annotations"][name] = value.into();
    object
}

/// The object, once a condition of its present generation has this in a field.
#[track_caller]
pub fn await_condition(api: &Api, path: &str, name: &str, field: &str, value: &str) -> Value {
    let mut shown = Value::Null;
    eventually(&format!("{name} of {path} has the {field} {value}"), || {
        let object = api.get(path).expect(200);
        if shown != object["status"]["conditions"] {
            shown = object["status"]["conditions"].clone();
            eprintln!("{path}: {} {}", shown[0], shown[1]);
        }
        let found = condition(&object, name);
        let is_current = found["observedGeneration"] == object["metadata"]["generation"];
        (is_current && found[field] == value).then_some(object)
    })
}

#[track_caller]
pub fn ready(api: &Api, path: &str) -> Value {
    await_condition(api, path, "Ready", "reason", "Exists")
}

/// The message of `Synced`, once it is false for this reason.
#[track_caller]
pub fn failure(api: &Api, path: &str, reason: &str) -> String {
    let object = await_condition(api, path, "Synced", "reason", reason);
    condition(&object, "Synced")["message"]
        .as_str()
        .unwrap()
        .into()
}

#[track_caller]
pub fn delete(api: &Api, path: &str) {
    assert!(api.delete(path).status < 300);
    until(&format!("{path} is gone"), || api.get(path).status == 404);
}
