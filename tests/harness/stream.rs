//! Reads server-sent events.

use std::io::{BufRead, BufReader, Lines};

use reqwest::blocking::{RequestBuilder, Response};
use serde_json::Value;

#[derive(Debug, Default, PartialEq)]
pub struct Event {
    pub id: Option<u64>,
    pub event: String,
    pub data: Value,
}

pub struct Stream(Lines<BufReader<Response>>);

impl Stream {
    #[track_caller]
    pub fn open(request: RequestBuilder) -> Self {
        Self::of(request.send().unwrap())
    }

    #[track_caller]
    pub fn of(response: Response) -> Self {
        assert_eq!(response.status(), 200, "{}", response.text().unwrap());
        Self(BufReader::new(response).lines())
    }

    /// The next event that is not a bookmark.
    #[track_caller]
    pub fn change(&mut self) -> Event {
        let deadline = std::time::Instant::now() + super::PATIENCE;
        let mut in_time = self.take_while(|_| std::time::Instant::now() < deadline);
        in_time
            .find(|event| event.event != "bookmark")
            .expect("another change")
    }
}

impl Iterator for Stream {
    type Item = Event;

    fn next(&mut self) -> Option<Event> {
        let mut event = Event::default();
        loop {
            match self.0.next()?.ok()?.split_once(": ") {
                Some(("id", id)) => event.id = Some(id.parse().unwrap()),
                Some(("event", name)) => event.event = name.into(),
                // A server that is killed may leave half a line.
                Some(("data", data)) => event.data = serde_json::from_str(data).ok()?,
                _ => return Some(event).filter(|event| !event.data.is_null()),
            }
        }
    }
}
