//! A watch on the wire: server-sent events, or the same three fields in WebSocket messages.

use std::convert::Infallible;
use std::io::Write;

use axum::body::Body;
use axum::extract::ws::{Message, WebSocket, WebSocketUpgrade};
use axum::extract::{FromRequest, Request};
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use futures::SinkExt;
use http::HeaderMap;
use http::header::{CACHE_CONTROL, CONTENT_TYPE, UPGRADE};
use serde_json::json;
use setpoint_engine::{Watch, WatchEvent};
use setpoint_model::Revision;
use setpoint_store::Entry;

use crate::Problem;

/// An object as its event's data.
type Show = Box<dyn Fn(&Entry) -> Bytes + Send + Sync>;

struct Feed {
    watch: Watch,
    show: Show,
}

struct Frame {
    /// An error has none, so that a client that reconnects does so from the last real event.
    id: Option<Revision>,
    event: &'static str,
    data: Bytes,
}

impl Feed {
    async fn next(&mut self) -> Option<Vec<Frame>> {
        let frame = |event| {
            let (event, entry) = match event {
                WatchEvent::Added(entry) => ("added", entry),
                WatchEvent::Modified(entry) => ("modified", entry),
                WatchEvent::Deleted(entry) => ("deleted", entry),
                WatchEvent::Bookmark(revision) => {
                    let data = json!({"metadata": {"resourceVersion": revision}})
                        .to_string()
                        .into();
                    return Frame {
                        id: Some(revision),
                        event: "bookmark",
                        data,
                    };
                }
            };
            Frame {
                id: Some(entry.revision),
                event,
                data: (self.show)(&entry),
            }
        };
        Some(match self.watch.next().await? {
            Ok(events) => events.into_iter().map(frame).collect(),
            Err(error) => vec![Frame {
                id: None,
                event: "error",
                data: Problem::from(error).to_json().to_string().into(),
            }],
        })
    }
}

/// A browser's EventSource sends this on a reconnect, with the URL and its `since` unchanged.
pub fn last_event_id(headers: &HeaderMap) -> Result<Option<Revision>, Problem> {
    let id = headers.get("last-event-id").filter(|id| !id.is_empty());
    let parse = |id: &http::HeaderValue| id.to_str().unwrap_or_default().parse();
    id.map(parse)
        .transpose()
        .map_err(|error| Problem::unreadable(format!("Last-Event-ID: {error}")))
}

pub async fn respond(watch: Watch, show: Show, request: Request) -> Result<Response, Problem> {
    let feed = Feed { watch, show };
    if request
        .headers()
        .get(UPGRADE)
        .is_some_and(|to| to.as_bytes().eq_ignore_ascii_case(b"websocket"))
    {
        let upgrade = WebSocketUpgrade::from_request(request, &())
            .await
            .map_err(|error| Problem::unreadable(error.body_text()))?;
        let upgrade = upgrade
            .read_buffer_size(1024)
            .max_message_size(4096)
            .max_frame_size(4096);
        return Ok(upgrade.on_upgrade(async |socket| _ = send_messages(socket, feed).await));
    }
    let chunks = futures::stream::unfold(feed, async |mut feed| {
        let frames = feed.next().await?;
        let mut chunk = Vec::with_capacity(frames.iter().map(|frame| frame.data.len() + 48).sum());
        for Frame { id, event, data } in frames {
            if let Some(id) = id {
                writeln!(chunk, "id: {id}").ok()?;
            }
            for part in [b"event: ", event.as_bytes(), b"\ndata: ", &data, b"\n\n"] {
                chunk.extend_from_slice(part);
            }
        }
        Some((Ok::<_, Infallible>(Bytes::from(chunk)), feed))
    });
    Ok((
        [
            (CONTENT_TYPE, "text/event-stream"),
            (CACHE_CONTROL, "no-store"),
        ],
        Body::from_stream(chunks),
    )
        .into_response())
}

async fn send_messages(mut socket: WebSocket, mut feed: Feed) -> Result<(), axum::Error> {
    loop {
        // Reading is what answers pings and notices a close.
        let frames = tokio::select! {
            frames = feed.next() => frames,
            received = socket.recv() => match received.transpose()? {
                None | Some(Message::Close(_)) => None,
                Some(_) => continue,
            },
        };
        let Some(frames) = frames else {
            return socket.close().await;
        };
        for Frame { id, event, data } in frames {
            let message = format!(
                r#"{{"id":{},"event":"{event}","data":{}}}"#,
                json!(id),
                String::from_utf8_lossy(&data)
            );
            socket.feed(Message::text(message)).await?;
        }
        socket.flush().await?;
    }
}
