use std::collections::{BTreeMap, VecDeque};

use serde_json::{Value, json};

use super::{ApiPath, Client, Lines, back_off};
use crate::Error;
use crate::render::text;
use crate::terminal::note;

#[derive(Debug, PartialEq)]
pub enum Event {
    Change(Change),
    /// Everything that existed at the start has been told.
    Listed,
}

#[derive(Debug, PartialEq)]
pub struct Change {
    /// `added`, `modified` or `deleted`.
    pub action: String,
    pub revision: String,
    pub object: Value,
}

/// A watch that outlives its connections.
pub struct Watcher {
    client: Client,
    path: ApiPath,
    stream: Option<Lines>,
    position: Position,
    /// Tries since the server was last heard; `None` until it has been reached once.
    failures: Option<u32>,
}

impl Watcher {
    pub fn new(client: Client, collection: ApiPath, since: Option<String>) -> Self {
        let path = collection.query("watch", true);
        Self {
            client,
            path,
            stream: None,
            position: Position::new(since),
            failures: None,
        }
    }

    pub async fn next(&mut self) -> Result<Event, Error> {
        loop {
            if let Some(event) = self.position.events.pop_front() {
                return Ok(event);
            }
            let error = match self.read().await {
                Ok(true) => continue,
                Ok(false) => None,
                Err(error) => Some(error),
            };
            self.stream = None;
            let failures = self.failures.unwrap_or(0);
            match error {
                Some(error) if error.status() == Some(410) => {
                    note("The server no longer keeps that revision: listing afresh.");
                    self.position.revision = None;
                }
                Some(error) if !error.is_transient() || self.failures.is_none() => {
                    return Err(error);
                }
                // The first try after a lost connection has failed too.
                Some(_) if failures == 1 => {
                    note("The server is away: trying again until it is back.")
                }
                _ => {}
            }
            self.failures = Some(failures.saturating_add(1));
            back_off(failures).await;
        }
    }

    /// Takes in one server-sent event, or says that the stream has ended.
    async fn read(&mut self) -> Result<bool, Error> {
        let stream = match &mut self.stream {
            Some(stream) => stream,
            None => {
                let path = self.path.clone().query_if("since", self.position.connect());
                let stream = self.client.stream(&path).await?;
                self.failures.get_or_insert(0);
                self.stream.insert(stream)
            }
        };
        let (mut id, mut action, mut data) = (String::new(), String::new(), String::new());
        while let Some(line) = stream.next_line().await? {
            let (field, value) = line.split_once(':').unwrap_or((&line, ""));
            match field {
                "id" => id = value.trim().into(),
                "event" => action = value.trim().into(),
                "data" => data += value,
                _ => {}
            }
            if !line.is_empty() {
                continue;
            }
            match action.as_str() {
                "error" => return Err(Error::Refused(serde_json::from_str(&data)?)),
                "bookmark" => self.position.bookmark(id),
                "added" | "modified" | "deleted" => {
                    let object = serde_json::from_str(&data)?;
                    self.position.change(Change {
                        action,
                        revision: id,
                        object,
                    });
                }
                _ => {}
            }
            self.failures = Some(0);
            return Ok(true);
        }
        Ok(false)
    }
}

/// What has been told so far, so that a new connection, or a new listing, tells only what is new.
#[derive(Default)]
struct Position {
    /// Where to resume. A listing has no such place until its bookmark.
    revision: Option<String>,
    told: BTreeMap<(String, String), Value>,
    /// What was told before this listing began and has not shown up in it yet.
    missing: BTreeMap<(String, String), Value>,
    events: VecDeque<Event>,
}

impl Position {
    fn new(revision: Option<String>) -> Self {
        let events = revision.iter().map(|_| Event::Listed).collect();
        Self {
            revision,
            events,
            ..Self::default()
        }
    }

    fn connect(&mut self) -> Option<&str> {
        if self.revision.is_none() {
            self.missing.append(&mut self.told);
        }
        self.revision.as_deref()
    }

    fn change(&mut self, mut change: Change) {
        let metadata = &change.object["metadata"];
        let key = (text(&metadata["namespace"]), text(&metadata["name"]));
        let identity = json!({
            "apiVersion": change.object["apiVersion"], "kind": change.object["kind"], "metadata": metadata,
        });
        if let Some(revision) = &mut self.revision {
            revision.clone_from(&change.revision);
        }
        let before = self.missing.remove(&key);
        let repeated = before.as_ref() == Some(&identity);
        if change.action == "deleted" {
            self.told.remove(&key);
        } else {
            self.told.insert(key, identity);
            if before.is_some() {
                change.action = "modified".into();
            }
        }
        if !repeated {
            self.events.push_back(Event::Change(change));
        }
    }

    fn bookmark(&mut self, revision: String) {
        for object in std::mem::take(&mut self.missing).into_values() {
            let (action, revision) = ("deleted".into(), revision.clone());
            self.events.push_back(Event::Change(Change {
                action,
                revision,
                object,
            }));
        }
        if self.revision.replace(revision).is_none() {
            self.events.push_back(Event::Listed);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn add(position: &mut Position, name: &str, revision: &str) {
        let object = json!({"metadata": {"name": name, "resourceVersion": revision}});
        position.change(Change {
            action: "added".into(),
            revision: revision.into(),
            object,
        });
    }

    fn told(position: &mut Position) -> Vec<String> {
        let describe = |event| match event {
            Event::Change(Change { action, object, .. }) => {
                format!("{action} {}", text(&object["metadata"]["name"]))
            }
            Event::Listed => "listed".into(),
        };
        position.events.drain(..).map(describe).collect()
    }

    #[test]
    fn an_interrupted_listing_starts_over_without_repeats() {
        let mut position = Position::new(None);
        add(&mut position, "a", "9");
        assert_eq!(position.connect(), None);
        add(&mut position, "a", "9");
        add(&mut position, "b", "3");
        position.bookmark("10".into());
        add(&mut position, "c", "11");
        assert_eq!(position.connect(), Some("11"));
        assert_eq!(
            told(&mut position),
            ["added a", "added b", "listed", "added c"]
        );
    }

    #[test]
    fn a_new_listing_tells_what_changed_in_the_gap() {
        let mut position = Position::new(Some("0".into()));
        for (name, revision) in [("same", "1"), ("changed", "2"), ("gone", "3")] {
            add(&mut position, name, revision);
        }
        told(&mut position);
        position.revision = None;
        position.connect();
        for (name, revision) in [("changed", "8"), ("new", "7"), ("same", "1")] {
            add(&mut position, name, revision);
        }
        position.bookmark("9".into());
        assert_eq!(
            told(&mut position),
            ["modified changed", "added new", "deleted gone", "listed"]
        );
    }
}
