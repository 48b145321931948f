//! A host that stores what the planner wants, and a machine that realizes it one child at a time.

use std::collections::BTreeMap;

use paas_kinds::{API_VERSION, UNREACHABLE};
use serde_json::from_value;
use setpoint_sdk::prelude::*;

pub struct Simulation {
    pub service: Value,
    /// By `Kind/name`.
    pub objects: BTreeMap<String, Value>,
    pub secrets: BTreeMap<String, Value>,
    pub disk: Option<Value>,
    /// None while the repository is unreachable.
    pub head: Option<String>,
    pub now: u64,
    pub answer: Composed,
    /// The Route's spec that the gateway has.
    pub gateway: Value,
    pub builds_run: usize,
    revision: u64,
}

pub fn hosted() -> Value {
    json!({"source": {"hosted": {}}})
}

pub fn followed() -> Value {
    json!({"source": {"git": {"url": "https://example.com/shop.git"}}})
}

impl Simulation {
    pub fn new(spec: Value) -> Self {
        let claims = json!({"instances": 100, "cpu": 100, "memory": 1_u64 << 40});
        Self {
            service: json!({"metadata": {"name": "shop", "generation": 1, "claims": claims}, "spec": spec}),
            objects: BTreeMap::new(),
            secrets: BTreeMap::new(),
            disk: None,
            head: Some("c1".into()),
            now: 1_000,
            answer: Composed::default(),
            gateway: Value::Null,
            builds_run: 0,
            revision: 0,
        }
    }

    pub fn live(spec: Value) -> Self {
        let mut simulation = Self::new(spec);
        simulation.settle();
        assert_eq!(simulation.ready().status, Truth::True);
        simulation
    }

    pub fn edit(&mut self, field: &str, value: Value) {
        self.service["spec"][field] = value;
        bump(&mut self.service);
    }

    /// The simulated app reads `MODE`: `ok`, `nobuild`, `crash`, `hang` or `site`.
    pub fn set_mode(&mut self, mode: &str) {
        self.edit("env", json!({"MODE": mode}));
    }

    pub fn request(&mut self, name: &str, spec: Value) {
        self.revision += 1;
        let metadata =
            json!({"name": name, "generation": 1, "resourceVersion": self.revision.to_string()});
        let mut deploy = json!({"apiVersion": API_VERSION, "kind": "Deploy", "metadata": metadata, "spec": spec});
        deploy["spec"]["service"] = "shop".into();
        self.objects.insert(format!("Deploy/{name}"), deploy);
    }

    /// Runs the planner and stores its answer. Says whether anything changed.
    pub fn pass(&mut self) -> bool {
        let asked = self.call(&[]).requirements;
        let answer = self.call(&asked);
        assert_eq!(answer.requirements, asked, "requirements must settle");
        let before = (self.service.clone(), self.objects.clone());
        let key = |child: &Child| {
            format!(
                "{}/{}",
                child.object["kind"].as_str().unwrap(),
                child.object["metadata"]["name"].as_str().unwrap()
            )
        };
        let wanted: Vec<_> = answer.desired.children.iter().map(key).collect();
        self.objects.retain(|key, _| match key.split_once('/') {
            Some((kind @ ("Deploy" | "Job"), name)) => {
                let record = format!("{}s/{name}", kind.to_lowercase());
                !answer.desired.discard.contains(&record)
            }
            _ => wanted.contains(key),
        });
        for (child, key) in answer.desired.children.iter().zip(&wanted) {
            assert!(
                child.depends_on.iter().all(|name| wanted.contains(name)),
                "{child:?}"
            );
            let may_create = child.depends_on.iter().all(|name| self.is_ready(name));
            match self.objects.get_mut(key) {
                Some(record) if record["kind"] == "Deploy" || record["kind"] == "Job" => {
                    record["status"] = child.object["status"].clone()
                }
                Some(stored) if stored["spec"] != child.object["spec"] => {
                    stored["spec"] = child.object["spec"].clone();
                    bump(stored);
                }
                None if may_create => bump(
                    self.objects
                        .entry(key.clone())
                        .or_insert(child.object.clone()),
                ),
                _ => {}
            }
        }
        if !self.objects.contains_key("Route/shop") {
            self.gateway = Value::Null;
        }
        self.service["status"] = answer.desired.status.clone().into();
        self.answer = answer;
        before.0 != self.service || before.1 != self.objects
    }

    fn call(&self, requirements: &[Requirement]) -> Composed {
        let mut request = Compose::new(self.service.clone(), NoSettings {}).unwrap();
        request.now = self.now;
        for (name, object) in &self.objects {
            request.observed.push(Observed {
                name: name.clone(),
                object: from_value(object.clone()).unwrap(),
            });
        }
        for Requirement { key, matcher, .. } in requirements {
            let found = self
                .secrets
                .iter()
                .filter(|(name, _)| *matcher == Matcher::Name((*name).clone()));
            let secrets =
                found.map(|(_, data)| from_value(json!({"spec": {"data": data}})).unwrap());
            request.required.insert(key.clone(), secrets.collect());
        }
        if let Some(disk) = self.disk.clone() {
            let disks = vec![from_value(disk).unwrap()];
            request.required.insert("Disk/data".into(), disks);
        }
        crate::compose(request).unwrap()
    }

    /// What the driver and the machine would make of a child.
    pub fn realize(&mut self, key: &str) {
        let object = self.objects[key].clone();
        let (spec, mode) = (&object["spec"], &object["spec"]["env"]["MODE"]);
        let ready = |holds: bool| vec![Condition::ready(holds, UNREACHABLE, "simulated")];
        let stalled = |message| {
            [
                ready(false),
                vec![Condition::stalled("BuildFailed", message)],
            ]
            .concat()
        };
        let (status, conditions) = match object["kind"].as_str().unwrap() {
            "Branch" => (json!({"commit": self.head}), ready(self.head.is_some())),
            "Build"
                if object["status"]["observedGeneration"] == object["metadata"]["generation"] =>
            {
                return;
            }
            "Build" => {
                self.builds_run += 1;
                let commit = spec["commit"].as_str().or(self.head.as_deref());
                let mut status = json!({"commit": commit, "subject": "A change"});
                status["artifact"] = match mode == "site" {
                    true => json!({"runtime": "static", "publishDir": "dist"}),
                    false => json!({"runtime": "node", "start": {"command": "node .", "dir": ""}}),
                };
                match &self.head {
                    None => (json!({}), stalled("cannot fetch")),
                    Some(_) if mode == "nobuild" => (status, stalled("exit status 1")),
                    Some(_) => (status, ready(true)),
                }
            }
            "Instance" => (
                json!({"exits": if mode == "crash" { 3 } else { 0 }}),
                ready(mode != "crash" && mode != "hang"),
            ),
            "Route" => {
                self.gateway = spec.clone();
                (
                    json!({"url": "https://shop.default.localhost"}),
                    ready(true),
                )
            }
            _ => return,
        };
        self.observe(key, status, conditions);
    }

    pub fn observe(&mut self, key: &str, mut status: Value, conditions: Vec<Condition>) {
        let object = self.objects.get_mut(key).unwrap();
        status["observedGeneration"] = object["metadata"]["generation"].clone();
        status["conditions"] = json!(conditions);
        object["status"] = status;
    }

    pub fn report(&mut self, key: &str, ready: Truth) {
        self.observe(
            key,
            json!({}),
            vec![Condition::ready(ready, "Simulated", "it was killed")],
        );
    }

    /// One pass, then the machine catches up. Says whether anything changed.
    pub fn round(&mut self) -> bool {
        let changed = self.pass();
        let before = self.objects.clone();
        before.keys().for_each(|key| self.realize(key));
        changed || before != self.objects
    }

    pub fn settle(&mut self) {
        for _ in 0..30 {
            if !self.round() {
                match self.answer.run_again_at {
                    Some(time) => self.now = time,
                    None => return,
                }
            }
        }
        panic!("it never settles: {}", self.service);
    }

    pub fn is_ready(&self, key: &str) -> bool {
        let object = self
            .objects
            .get(key)
            .map(|object| from_value::<Object>(object.clone()).unwrap());
        object
            .and_then(|object| object.condition("Ready"))
            .is_some_and(|ready| ready.status == Truth::True)
    }

    pub fn names(&self, kind: &str) -> Vec<String> {
        self.objects
            .keys()
            .filter_map(|key| Some(key.strip_prefix(kind)?.strip_prefix('/')?.into()))
            .collect()
    }

    pub fn deploy(&self, name: &str) -> &Value {
        &self.objects[&format!("Deploy/{name}")]["status"]
    }

    pub fn status(&self) -> &Value {
        &self.service["status"]
    }

    pub fn ready(&self) -> &Condition {
        &self.answer.conditions[0]
    }

    pub fn is_stalled(&self) -> bool {
        self.answer
            .conditions
            .iter()
            .any(|condition| condition.r#type == Condition::STALLED)
    }
}

fn bump(object: &mut Value) {
    let generation = &mut object["metadata"]["generation"];
    *generation = (generation.as_u64().unwrap_or(0) + 1).into();
}
