//! MCP on stdio. Each message goes to the server's `/mcp` on its own, with no session, so the
//! client keeps working across a restart of the server.

use std::collections::HashMap;

use reqwest::header::CONTENT_TYPE;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::task::{AbortHandle, JoinSet};

use crate::api::back_off;
use crate::{Client, Connection, Error, Lines};

const VERSION: &str = "io.modelcontextprotocol/protocolVersion";
/// The first version in which a subscription needs no session.
const SESSIONLESS: &str = "2026-07-28";
const PARSE_ERROR: i32 = -32700;
const INTERNAL_ERROR: i32 = -32603;

#[derive(Debug, clap::Args)]
pub struct Mcp {
    #[command(flatten)]
    connection: Connection,
}

impl Mcp {
    pub async fn run(self) -> Result<(), Error> {
        let client = Client::connect(&self.connection)?;
        let (mut calls, mut streams) = (JoinSet::new(), JoinSet::new());
        // By a request's id as JSON, and by a resource's URI.
        let mut running: HashMap<String, AbortHandle> = HashMap::new();
        let mut input = BufReader::new(tokio::io::stdin()).split(b'\n');
        let unreadable = |error| Error::Failed(format!("cannot read stdin: {error}"));
        while let Some(line) = input.next_segment().await.map_err(unreadable)? {
            if line.trim_ascii().is_empty() {
                continue;
            }
            let message: Value = match serde_json::from_slice(&line) {
                Ok(message) => message,
                Err(error) => {
                    say(&failure(
                        &Value::Null,
                        PARSE_ERROR,
                        &format!("the line is not JSON: {error}"),
                    ));
                    continue;
                }
            };
            while calls.try_join_next().or(streams.try_join_next()).is_some() {}
            running.retain(|_, task| !task.is_finished());
            let (id, params) = (&message["id"], &message["params"]);
            let uri = format!("uri {}", params["uri"]);
            let mut end = |name: &str| running.remove(name).inspect(AbortHandle::abort);
            let (name, task) = match message["method"].as_str() {
                Some("notifications/cancelled") => {
                    end(&params["requestId"].to_string());
                    continue;
                }
                // With no session, the server has nothing to learn from other notifications.
                _ if message.is_object() && id.is_null() => continue,
                Some("resources/unsubscribe") => {
                    end(&uri);
                    say(&done(id));
                    continue;
                }
                Some("resources/subscribe") => {
                    end(&uri);
                    (uri, streams.spawn(subscribe(client.clone(), message)))
                }
                Some("subscriptions/listen") => (
                    id.to_string(),
                    streams.spawn(relay(client.clone(), message)),
                ),
                _ => (id.to_string(), calls.spawn(relay(client.clone(), message))),
            };
            running.insert(name, task);
        }
        while calls.join_next().await.is_some() {}
        Ok(())
    }
}

async fn relay(client: Client, request: Value) {
    let mut is_answered = false;
    let sent = exchange(&client, &request, |mut message| {
        if message.get("method").is_none() {
            is_answered = true;
            message["id"] = request["id"].clone();
        }
        say(&message);
    })
    .await;
    if !is_answered {
        say(&lost(&request["id"], sent));
    }
}

/// Serves an older client's `resources/subscribe` from `subscriptions/listen`, for as long as the server allows it.
async fn subscribe(client: Client, request: Value) {
    let (id, uri) = (&request["id"], &request["params"]["uri"]);
    let listen = json!({"jsonrpc": "2.0", "id": id, "method": "subscriptions/listen", "params": {
        "_meta": {VERSION: SESSIONLESS, "io.modelcontextprotocol/clientCapabilities": {}},
        "notifications": {"resourceSubscriptions": [uri]},
    }});
    let updated = json!({"jsonrpc": "2.0", "method": "notifications/resources/updated", "params": {"uri": uri}});
    let (mut is_open, mut refusal) = (false, None);
    for attempt in 1.. {
        let sent = exchange(&client, &listen, |message| {
            match message["method"].as_str() {
                // After a break, the resource may have changed unseen.
                Some(_) if is_open => say(&updated),
                Some(_) => {
                    is_open = true;
                    say(&done(id));
                }
                None => refusal = Some(message).filter(|answer| answer.get("error").is_some()),
            }
        })
        .await;
        if !is_open {
            return say(&refusal.unwrap_or_else(|| lost(id, sent)));
        }
        if refusal.is_some() || sent.is_err_and(|error| error.status() == Some(401)) {
            return;
        }
        back_off(attempt).await;
    }
}

/// Sends a request, and hands over each message that comes back.
async fn exchange(
    client: &Client,
    request: &Value,
    mut take: impl FnMut(Value),
) -> Result<(), Error> {
    let (method, params) = (request["method"].as_str(), &request["params"]);
    // A client that takes no stream is given no session.
    let accept = match method {
        Some("initialize") => "application/json",
        _ => "application/json, text/event-stream",
    };
    let mut headers = vec![("accept", accept)];
    if let Some(version) = params["_meta"][VERSION].as_str() {
        let name = params["name"].as_str().or(params["uri"].as_str());
        headers.push(("mcp-protocol-version", version));
        headers.extend(method.map(|method| ("mcp-method", method)));
        headers.extend(name.map(|name| ("mcp-name", name)));
    }
    let response = client.mcp(&headers, request.to_string()).await?;
    if response
        .headers()
        .get(CONTENT_TYPE)
        .is_some_and(|label| label == "application/json")
    {
        let body = response.bytes().await;
        take(serde_json::from_slice(
            &body.map_err(|error| client.unreachable(&error))?,
        )?);
        return Ok(());
    }
    let mut lines = Lines::new(client.clone(), response);
    while let Some(line) = lines.next_line().await? {
        if let Some(data) = line
            .strip_prefix("data:")
            .filter(|data| !data.trim().is_empty())
        {
            take(serde_json::from_str(data)?);
        }
    }
    Ok(())
}

/// A client that no longer reads closes stdin too, which ends the program.
fn say(message: &Value) {
    use std::io::Write;
    _ = writeln!(std::io::stdout().lock(), "{message}");
}

fn done(id: &Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "result": {}})
}

fn failure(id: &Value, code: i32, message: &str) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": message}})
}

fn lost(id: &Value, sent: Result<(), Error>) -> Value {
    let why = sent.map_or_else(
        |error| error.to_string(),
        |()| "the server gave no answer".into(),
    );
    failure(id, INTERNAL_ERROR, &why)
}
