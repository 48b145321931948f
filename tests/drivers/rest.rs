//! A REST API of things with server-assigned ids, whose answers a test can hold up or replace.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::{Value, json};

use crate::harness::until;

#[derive(Clone, Debug)]
pub struct Call {
    pub method: String,
    pub path: String,
    pub headers: BTreeMap<String, String>,
    pub body: Value,
}

/// A status and a body, which for a redirect is where to.
pub type Reply = (u16, Value);
/// Gets each call, and the way to answer it as usual.
type Interceptor = dyn Fn(&Call, &dyn Fn() -> Reply) -> Reply + Send + Sync;

#[derive(Default)]
struct State {
    things: Mutex<BTreeMap<u64, Value>>,
    last_id: AtomicU64,
    calls: Mutex<Vec<Call>>,
    interceptor: Mutex<Option<Arc<Interceptor>>>,
    is_stopped: AtomicBool,
}

pub struct Rest {
    pub host: String,
    state: Arc<State>,
}

impl Rest {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let host = listener.local_addr().unwrap().to_string();
        let state = Arc::new(State::default());
        let shared = state.clone();
        std::thread::spawn(move || {
            let streams = listener.incoming().flatten();
            for stream in streams.take_while(|_| !shared.is_stopped.load(Ordering::SeqCst)) {
                let state = shared.clone();
                std::thread::spawn(move || state.talk(stream));
            }
        });
        Self { host, state }
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.host)
    }

    pub fn things(&self) -> MutexGuard<'_, BTreeMap<u64, Value>> {
        self.state.things.lock().unwrap()
    }

    pub fn ids(&self) -> Vec<u64> {
        self.things().keys().copied().collect()
    }

    pub fn add(&self, thing: Value) {
        self.state.add(thing);
    }

    /// Those that have arrived, answered or not.
    pub fn calls(&self, method: &str) -> Vec<Call> {
        let calls = self.state.calls.lock().unwrap();
        let wanted = calls.iter().filter(|call| call.method == method);
        wanted.cloned().collect()
    }

    pub fn count(&self, method: &str) -> usize {
        self.calls(method).len()
    }

    pub fn await_reads(&self, more: usize) {
        let goal = self.count("GET") + more;
        until("it is read again", || self.count("GET") >= goal);
    }

    pub fn intercept(
        &self,
        with: impl Fn(&Call, &dyn Fn() -> Reply) -> Reply + Send + Sync + 'static,
    ) {
        *self.state.interceptor.lock().unwrap() = Some(Arc::new(with));
    }

    pub fn behave(&self) {
        self.intercept(|_, usual| usual());
    }

    pub fn answer(&self, method: &'static str, reply: Reply) {
        self.intercept(move |call, usual| {
            if call.method == method {
                reply.clone()
            } else {
                usual()
            }
        });
    }

    /// Holds up every create at a point, until the result is called.
    pub fn hold_creates(&self, point: Point) -> impl Fn() + use<> {
        let is_released = Arc::new(AtomicBool::new(false));
        let seen = is_released.clone();
        self.intercept(move |call, usual| {
            if call.method != "POST" {
                return usual();
            }
            let early = (point == Point::AfterTheWork).then(usual);
            until("the create is released", || seen.load(Ordering::SeqCst));
            early.unwrap_or_else(usual)
        });
        move || is_released.store(true, Ordering::SeqCst)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Point {
    BeforeTheWork,
    AfterTheWork,
}

impl Drop for Rest {
    fn drop(&mut self) {
        self.state.is_stopped.store(true, Ordering::SeqCst);
        _ = TcpStream::connect(&self.host);
    }
}

impl State {
    fn talk(&self, mut stream: TcpStream) -> Option<()> {
        let mut reader = BufReader::new(&stream);
        let lines = reader.by_ref().lines().map_while(Result::ok);
        let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
        let mut words = head.first()?.split(' ');
        let fields = head.iter().filter_map(|line| line.split_once(": "));
        let headers: BTreeMap<String, String> = fields
            .map(|(name, value)| (name.into(), value.into()))
            .collect();
        let length = headers
            .get("content-length")
            .map_or(0, |length| length.parse().unwrap());
        let mut body = vec![0; length];
        reader.read_exact(&mut body).ok()?;
        let call = Call {
            method: words.next()?.into(),
            path: words.next()?.into(),
            headers,
            body: serde_json::from_slice(&body).unwrap_or_default(),
        };
        let interceptor = self.interceptor.lock().unwrap().clone();
        self.calls.lock().unwrap().push(call.clone());
        let usual = || self.serve(&call);
        let (status, body) = interceptor.map_or_else(usual, |intercept| intercept(&call, &usual));
        let location = body.as_str().filter(|_| status / 100 == 3);
        let location = location.map_or(String::new(), |to| format!("location: {to}\r\n"));
        let answer = format!("HTTP/1.1 {status} \r\n{location}connection: close\r\n\r\n{body}");
        stream.write_all(answer.as_bytes()).ok()
    }

    fn serve(&self, call: &Call) -> Reply {
        if (call.method.as_str(), call.path.as_str()) == ("POST", "/things") {
            return (201, self.add(call.body.clone()));
        }
        let mut things = self.things.lock().unwrap();
        let id = call
            .path
            .strip_prefix("/things/")
            .and_then(|id| id.parse().ok());
        match (
            call.method.as_str(),
            id.filter(|id| things.contains_key(id)),
        ) {
            ("GET", None) if call.path == "/things" => (200, things.values().cloned().collect()),
            ("GET", Some(id)) => (200, things[&id].clone()),
            ("PUT", Some(id)) => {
                things.insert(id, with_defaults(call.body.clone(), id));
                (200, json!({}))
            }
            ("DELETE", Some(id)) => (200, json!(things.remove(&id))),
            _ => (404, json!({})),
        }
    }

    fn add(&self, thing: Value) -> Value {
        let id = self.last_id.fetch_add(1, Ordering::SeqCst) + 1;
        let thing = with_defaults(thing, id);
        self.things.lock().unwrap().insert(id, thing.clone());
        thing
    }
}

fn with_defaults(mut thing: Value, id: u64) -> Value {
    thing["id"] = id.into();
    thing["tier"] = "standard".into();
    if let Some(policy) = thing["policy"].as_str() {
        let mut policy: Value = serde_json::from_str(policy).unwrap();
        policy["Version"] = "2012-10-17".into();
        thing["policy"] = policy.to_string().into();
    }
    thing
}
