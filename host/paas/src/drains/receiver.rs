//! Hands a batch of lines to the other side.

use std::sync::Arc;
use std::time::Duration;

use http::HeaderValue;
use http::header::{AUTHORIZATION, CONTENT_TYPE};
use serde::Serialize;
use setpoint_engine::{Engine, Failure};
use setpoint_outbound::Destination;

use super::syslog::{self, Connection};
use crate::lines::Line;

const TIMEOUT: Duration = Duration::from_secs(30);
const MAX_TOKEN_BYTES: usize = 4096;

pub struct Receiver {
    destination: Destination,
    engine: Arc<Engine>,
    connection: Option<Connection>,
}

#[derive(Serialize)]
struct Posted<'a> {
    namespace: &'a str,
    #[serde(flatten)]
    line: &'a Line,
}

impl Receiver {
    pub fn new(destination: Destination, engine: Arc<Engine>) -> Self {
        Self {
            destination,
            engine,
            connection: None,
        }
    }

    pub async fn send(
        &mut self,
        namespace: &str,
        lines: &[Line],
        token: Option<String>,
    ) -> Result<(), Failure> {
        let token = token.as_deref().map(str::trim);
        let is_sound = |token: &str| {
            token.len() <= MAX_TOKEN_BYTES && token.bytes().all(|byte| byte.is_ascii_graphic())
        };
        if !token.is_none_or(is_sound) {
            let message = "the token must be at most 4096 visible ASCII characters";
            return Err(Failure::new("InvalidToken", message));
        }
        let sent = tokio::time::timeout(TIMEOUT, self.attempt(namespace, lines, token)).await;
        sent.unwrap_or_else(|_| Err(format!("it did not take the lines within {TIMEOUT:?}")))
            .map_err(|cause| Failure::new("DeliveryFailed", cause))
    }

    async fn attempt(
        &mut self,
        namespace: &str,
        lines: &[Line],
        token: Option<&str>,
    ) -> Result<(), String> {
        let egress = self.engine.egress(namespace).map_err(|it| it.to_string())?;
        let url = match &self.destination {
            Destination::Http(url) => url,
            Destination::Syslog(server) => {
                let message = |line| syslog::message(namespace, line, token);
                let frames: String = lines.iter().map(message).collect();
                // Taken out, so that a failure or a timeout drops it.
                let kept = self.connection.take();
                let sent = Connection::send(kept, server, egress, frames.as_bytes()).await;
                self.connection = Some(sent.map_err(|error| error.to_string())?);
                return Ok(());
            }
        };
        let mut body = Vec::new();
        for line in lines {
            _ = serde_json::to_writer(&mut body, &Posted { namespace, line });
            body.push(b'\n');
        }
        let client = setpoint_outbound::client_for(url, egress).map_err(|it| it.to_string())?;
        let mut request = client.post(url.clone());
        if let Some(Ok(mut value)) = token.map(|it| HeaderValue::try_from(format!("Bearer {it}"))) {
            value.set_sensitive(true);
            request = request.header(AUTHORIZATION, value);
        }
        let request = request.header(CONTENT_TYPE, "application/x-ndjson");
        let answer = request.body(body).send().await;
        match answer.map_err(setpoint_outbound::cause)?.status() {
            status if status.is_success() => Ok(()),
            status => Err(format!("it answered {status}")),
        }
    }
}
