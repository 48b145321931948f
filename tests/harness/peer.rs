//! A small HTTP server for the program to call.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

#[derive(Clone, Debug)]
pub struct Received {
    pub path: String,
    /// By their names in lower case.
    pub headers: HashMap<String, String>,
    pub body: String,
    pub at: SystemTime,
}

#[derive(Clone, Default)]
pub struct Reply {
    pub status: u16,
    pub headers: Vec<(&'static str, String)>,
    pub body: String,
}

impl From<u16> for Reply {
    fn from(status: u16) -> Self {
        Self {
            status,
            ..Self::default()
        }
    }
}

pub struct Peer {
    pub url: String,
    port: u16,
    shared: Arc<Shared>,
}

#[derive(Default)]
struct Shared {
    received: Mutex<Vec<Received>>,
    replies: Mutex<HashMap<String, Reply>>,
    closed: AtomicBool,
}

impl Peer {
    /// A request to a path that has no reply is left waiting until its sender gives up.
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = listener.local_addr().unwrap().port();
        let shared = Arc::<Shared>::default();
        let serving = shared.clone();
        std::thread::spawn(move || {
            let is_open = |_: &TcpStream| !serving.closed.load(Ordering::SeqCst);
            for stream in listener.incoming().flatten().take_while(is_open) {
                let shared = serving.clone();
                std::thread::spawn(move || shared.converse(&stream));
            }
        });
        Self {
            url: format!("http://127.0.0.1:{port}"),
            port,
            shared,
        }
    }

    /// Answers so from now on. Returns the path's URL.
    pub fn reply(&self, path: &str, reply: impl Into<Reply>) -> String {
        let mut replies = self.shared.replies.lock().unwrap();
        replies.insert(path.into(), reply.into());
        format!("{}{path}", self.url)
    }

    pub fn received(&self, path: &str) -> Vec<Received> {
        let all = self.shared.received.lock().unwrap();
        all.iter().filter(|one| one.path == path).cloned().collect()
    }
}

impl Drop for Peer {
    fn drop(&mut self) {
        self.shared.closed.store(true, Ordering::SeqCst);
        _ = TcpStream::connect(("127.0.0.1", self.port));
    }
}

impl Shared {
    fn converse(&self, mut stream: &TcpStream) -> Option<()> {
        let mut reader = BufReader::new(stream);
        let mut lines = reader.by_ref().lines().map_while(Result::ok);
        let path = lines.next()?.split(' ').nth(1)?.to_owned();
        let header = |line: String| {
            let (name, value) = line.split_once(": ")?;
            Some((name.to_lowercase(), value.to_owned()))
        };
        let headers: HashMap<_, _> = lines.map_while(header).collect();
        let length = headers.get("content-length").map_or(Ok(0), |n| n.parse());
        let mut body = vec![0; length.ok()?];
        reader.read_exact(&mut body).ok()?;
        let reply = self.replies.lock().unwrap().get(&path).cloned();
        self.received.lock().unwrap().push(Received {
            path,
            headers,
            body: String::from_utf8(body).ok()?,
            at: SystemTime::now(),
        });
        let Some(reply) = reply else {
            return reader.read_to_end(&mut Vec::new()).ok().map(drop);
        };
        let mut text = format!("HTTP/1.1 {} \r\nconnection: close\r\n", reply.status);
        for (name, value) in reply.headers {
            text += &format!("{name}: {value}\r\n");
        }
        text += &format!("content-length: {}\r\n\r\n{}", reply.body.len(), reply.body);
        stream.write_all(text.as_bytes()).ok()
    }
}
