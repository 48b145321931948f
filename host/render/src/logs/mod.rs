//! Logs: a page of them, the values of their labels, and a WebSocket that follows them.

mod search;
pub mod streams;

use std::collections::BTreeSet;
use std::time::Duration;

use axum::extract::FromRequestParts;
use axum::extract::ws::{Message, WebSocket, WebSocketUpgrade};
use futures::StreamExt;
use futures::stream::BoxStream;
use jiff::Timestamp;
use serde_json::json;
use setpoint_paas::Line;

use self::search::Search;
use crate::call::Call;
use crate::reply::{Refusal, Reply, Result};

/// How many of the lines that match are looked at for a label's values.
const SAMPLE: usize = 10_000;
const LABELS: [&str; 6] = ["instance", "host", "statusCode", "method", "level", "type"];
const KEEP_ALIVE: Duration = Duration::from_secs(15);
/// A client has nothing to say.
const MAX_MESSAGE_BYTES: usize = 4096;

pub async fn list(mut call: Call) -> Result {
    let limit = call.query.limit()?;
    let search = Search::new(&mut call).await?;
    let (lines, next) = search.page(&call, limit).await?;
    let (since, until) = (search.since, search.until);
    let (start, end) = match search.query.backward {
        true => (since, next.unwrap_or(since)),
        false => (next.unwrap_or(until), until),
    };
    Reply::ok(json!({
        "hasMore": next.is_some(),
        "nextStartTime": start,
        "nextEndTime": end,
        "logs": Vec::from_iter(lines.iter().map(|line| search.show(line))),
    }))
}

pub async fn values(mut call: Call) -> Result {
    let (limit, label) = (call.query.limit()?, call.query.one::<String>("label")?);
    let Some(label) = label.filter(|label| LABELS.contains(&label.as_str())) else {
        let labels = LABELS.join(", ");
        return Err(Refusal::invalid(format!("label must be one of {labels}")));
    };
    let search = Search::new(&mut call).await?;
    let (lines, _) = search.page(&call, SAMPLE).await?;
    let labels = lines.iter().flat_map(|line| search.labels(line));
    let values = labels.filter_map(|(name, value)| (name == label).then_some(value));
    let values = BTreeSet::from_iter(values).into_iter().take(limit);
    Reply::ok(serde_json::Value::from_iter(values))
}

/// Sends every line from `startTime`, or else the last `limit`, and then the new ones.
pub async fn subscribe(mut call: Call) -> Result {
    let [has_start, has_end] = ["startTime", "endTime"].map(|name| call.query.has(name));
    let limit = call.query.limit()?;
    let mut search = Search::new(&mut call).await?;
    let upgrade = WebSocketUpgrade::from_request_parts(&mut call.parts, &()).await;
    let upgrade = upgrade.map_err(|_| Refusal::invalid("connect to this as a WebSocket"))?;
    if !has_start {
        search.query.backward = true;
        let (recent, _) = search.page(&call, limit).await?;
        search.query.since = Some(recent.last().map_or(search.until, |line| line.time));
    }
    (search.query.backward, search.query.until) = (false, None);
    if !has_end {
        search.until = Timestamp::MAX;
    }
    let (paas, caller) = (&call.door.paas, &call.caller);
    let lines = paas.follow_logs(caller, &search.namespace, &search.services, &search.query)?;
    let upgrade = upgrade.max_message_size(MAX_MESSAGE_BYTES);
    let response = upgrade.on_upgrade(move |socket| pour(socket, search, lines));
    Ok(Reply::Other(response.into()))
}

async fn pour(
    mut socket: WebSocket,
    search: Search,
    mut lines: BoxStream<'static, Result<Line, setpoint_paas::Error>>,
) {
    loop {
        let message = tokio::select! {
            line = lines.next() => match line {
                Some(Ok(line)) if line.time > search.until => break,
                Some(Ok(line)) if search.wants(&line) => Message::text(search.show(&line).to_string()),
                Some(Ok(_)) => continue,
                _ => break,
            },
            heard = socket.recv() => match heard {
                Some(Ok(_)) => continue,
                _ => return,
            },
            () = tokio::time::sleep(KEEP_ALIVE) => match Timestamp::now() > search.until {
                true => break,
                false => Message::Ping(Default::default()),
            },
        };
        if socket.send(message).await.is_err() {
            return;
        }
    }
    _ = socket.send(Message::Close(None)).await;
}
