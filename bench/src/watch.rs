//! Reads watches: Kubernetes' lines of JSON, and Setpoint's server-sent events.

use std::io::BufRead;
use std::time::Instant;

use tokio::sync::mpsc;
use tokio::task::JoinSet;

use crate::Result;
use crate::http::{Connection, Endpoint};
use crate::timing::in_time;

const ENDED: &str = "the server ended a watch";

pub struct Event {
    pub seen: Instant,
    pub is_added: bool,
    /// Holds the object's JSON.
    pub text: String,
}

pub struct Watch {
    connection: Connection,
    /// How much of the connection's body has been read.
    read: usize,
}

impl Watch {
    pub async fn open(endpoint: &Endpoint, path: &str) -> Result<Self> {
        in_time(path, async {
            let mut connection = endpoint.connect().await?;
            let head = connection.start("GET", path, b"").await?;
            if head.status != 200 {
                connection.finish(&head).await?;
                let said = String::from_utf8_lossy(&connection.body);
                return Err(format!("GET {path} got {}: {said}", head.status).into());
            }
            Ok(Self {
                connection,
                read: 0,
            })
        })
        .await
    }

    pub async fn next(&mut self) -> Result<Event> {
        let mut is_added = false;
        loop {
            let mut text = self.line().await?;
            if text == "event: error\n" || text.starts_with(r#"{"type":"ERROR""#) {
                text += &self.line().await.unwrap_or_default();
                return Err(format!("a watch failed: {text}").into());
            }
            is_added |= text == "event: added\n" || text.starts_with(r#"{"type":"ADDED""#);
            if text.starts_with("data: ") {
                text.drain(.."data: ".len());
            }
            if text.starts_with('{') {
                return Ok(Event {
                    seen: Instant::now(),
                    is_added,
                    text,
                });
            }
        }
    }

    async fn line(&mut self) -> Result<String> {
        while !self.connection.body[self.read..].contains(&b'\n') {
            self.connection.body.drain(..std::mem::take(&mut self.read));
            if !self.connection.chunk().await? {
                return Err(ENDED.into());
            }
        }
        let mut line = String::new();
        self.read += (&self.connection.body[self.read..]).read_line(&mut line)?;
        Ok(line)
    }
}

/// The objects that are added on any of several watches.
pub struct Additions {
    events: mpsc::UnboundedReceiver<Result<Event>>,
    _readers: JoinSet<()>,
}

impl Additions {
    pub async fn watch(endpoint: &Endpoint, paths: &[String]) -> Result<Self> {
        let (sender, events) = mpsc::unbounded_channel();
        let mut readers = JoinSet::new();
        for path in paths {
            let (mut watch, sender) = (Watch::open(endpoint, path).await?, sender.clone());
            let (endpoint, mut path) = (endpoint.clone(), path.clone());
            readers.spawn(async move {
                loop {
                    match watch.next().await {
                        Ok(event) => {
                            path = after(&path, &event).unwrap_or(path);
                            if event.is_added {
                                _ = sender.send(Ok(event));
                            }
                        }
                        // Kubernetes ends a watch that a burst has overrun, and its clients resume.
                        Err(error) if error.to_string() == ENDED => {
                            match Watch::open(&endpoint, &path).await {
                                Ok(resumed) => watch = resumed,
                                Err(error) => return drop(sender.send(Err(error))),
                            }
                        }
                        Err(error) => return drop(sender.send(Err(error))),
                    }
                }
            });
        }
        Ok(Self {
            events,
            _readers: readers,
        })
    }

    /// When each of the next `count` was seen. Each must mention `text`.
    pub async fn take(&mut self, count: usize, text: &str) -> Result<Vec<Instant>> {
        in_time("watch events", async {
            let mut times = Vec::with_capacity(count);
            while times.len() < count {
                let event = self.events.recv().await.ok_or("the watches ended")??;
                if !event.text.contains(text) {
                    return Err(
                        format!("expected an event about {text}, not {}", event.text).into(),
                    );
                }
                times.push(event.seen);
            }
            Ok(times)
        })
        .await
    }

    /// When the last of the next `count` was seen.
    pub async fn last(&mut self, count: usize, text: &str) -> Result<Instant> {
        let times = self.take(count, text).await?;
        Ok(times.into_iter().max().ok_or("no events")?)
    }
}

/// The path of a watch, which ends with its starting revision, moved to this event's.
fn after(path: &str, event: &Event) -> Option<String> {
    let (_, rest) = event.text.split_once(r#""resourceVersion":""#)?;
    Some(format!(
        "{}={}",
        path.rsplit_once('=')?.0,
        rest.split_once('"')?.0
    ))
}
