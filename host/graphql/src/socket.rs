//! `/graphql` over a WebSocket, in the protocol `graphql-transport-ws` or the older `graphql-ws`.

use std::future::ready;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use async_graphql::http::{
    ALL_WEBSOCKET_PROTOCOLS, WebSocket as Conversation, WebSocketProtocols, WsMessage,
};
use async_graphql::{Data, Executor, Request as Operation, Response as Answer};
use axum::extract::ws::{CloseFrame, Message, WebSocket, WebSocketUpgrade};
use axum::extract::{FromRequestParts, Request};
use axum::response::Response;
use futures::stream::{self, BoxStream};
use futures::{SinkExt, StreamExt};
use http::StatusCode;
use http::header::AUTHORIZATION;
use serde_json::Value;
use setpoint_api::{Api, Authenticated, Problem};
use setpoint_engine::{Caller, Error};
use setpoint_model::kinds::{DEFINITIONS, Verb};
use tokio::sync::{Semaphore, watch};

use crate::door::{Door, MAX_BYTES, admit, answers, refusal};
use crate::visit::Visit;

/// How long a client has to send `connection_init`.
const INIT_TIME: Duration = Duration::from_secs(10);
const MAX_OPERATIONS: usize = 100;
const GOING_AWAY: u16 = 1001;
const FORBIDDEN: u16 = 4403;
const INIT_TIMEOUT: u16 = 4408;

#[derive(Clone)]
struct Runner {
    door: Arc<Door>,
    api: Api,
    /// Known from `connection_init` on.
    caller: watch::Sender<Option<Caller>>,
    slots: Arc<Semaphore>,
}

/// A browser cannot set a header here, so the token may come in `connection_init` instead.
pub async fn accept(door: Arc<Door>, api: Api, request: Request) -> Result<Response, Problem> {
    let (mut parts, _) = request.into_parts();
    let mut known = None;
    if parts.headers.contains_key(AUTHORIZATION) {
        known = Some(Authenticated::from_request_parts(&mut parts, &api).await?.0);
    }
    let upgrade = WebSocketUpgrade::from_request_parts(&mut parts, &()).await;
    let upgrade = upgrade.map_err(|error| Problem::unreadable(error.body_text()))?;
    let runner = Runner {
        door,
        api,
        caller: watch::Sender::new(None),
        slots: Arc::new(Semaphore::new(MAX_OPERATIONS)),
    };
    let upgrade = upgrade
        .protocols(ALL_WEBSOCKET_PROTOCOLS)
        .read_buffer_size(4096);
    let upgrade = upgrade
        .max_message_size(MAX_BYTES)
        .max_frame_size(MAX_BYTES);
    Ok(upgrade.on_upgrade(move |socket| converse(socket, runner, known)))
}

async fn converse(socket: WebSocket, runner: Runner, known: Option<Caller>) {
    let protocol = socket
        .protocol()
        .and_then(|name| name.to_str().ok()?.parse().ok());
    let (mut sink, received) = socket.split();
    let received = received
        .take_while(|message| ready(!matches!(message, Err(_) | Ok(Message::Close(_)))))
        .filter_map(|message| {
            ready(match message {
                Ok(message @ (Message::Text(_) | Message::Binary(_))) => Some(message.into_data()),
                _ => None,
            })
        });
    let greeter = runner.clone();
    let conversation = Conversation::new(
        runner.clone(),
        received,
        protocol.unwrap_or(WebSocketProtocols::GraphQLWS),
    )
    .on_connection_init(move |payload| greeter.greet(known, payload));
    let (mut conversation, mut over) = (pin!(conversation), pin!(runner.over()));
    let (code, mut reason) = loop {
        let message = tokio::select! {
            biased;
            end = &mut over => break end,
            message = conversation.next() => message,
        };
        match message {
            Some(WsMessage::Text(text)) => {
                if sink.send(Message::text(text)).await.is_err() {
                    return;
                }
            }
            Some(WsMessage::Close(code, reason)) => break (code, reason),
            None => return drop(sink.close().await),
        }
    };
    // A close frame has room for no more.
    reason.truncate(reason.floor_char_boundary(120));
    let reason = reason.into();
    _ = sink
        .send(Message::Close(Some(CloseFrame { code, reason })))
        .await;
}

impl Runner {
    async fn greet(self, known: Option<Caller>, payload: Value) -> async_graphql::Result<Data> {
        let places = [
            "/Authorization",
            "/authorization",
            "/token",
            "/headers/Authorization",
            "/headers/authorization",
        ];
        let given = places
            .into_iter()
            .find_map(|place| payload.pointer(place)?.as_str());
        let caller = match (known, given) {
            (Some(caller), _) => caller,
            (None, Some(token)) => {
                self.api
                    .admit(token.trim_start_matches("Bearer ").trim())
                    .await?
            }
            (None, None) => {
                return Err(
                    "send a token as Authorization, in a header or in connection_init".into(),
                );
            }
        };
        self.caller.send_replace(Some(caller));
        Ok(Data::default())
    }

    /// Resolves with why the connection must end.
    async fn over(&self) -> (u16, String) {
        let engine = &self.api.engine;
        let lapsed = async {
            let mut greeted = self.caller.subscribe();
            _ = tokio::time::timeout(INIT_TIME, greeted.wait_for(Option::is_some)).await;
            let Some(caller) = self.caller.borrow().clone() else {
                return (INIT_TIMEOUT, "connection_init did not come".into());
            };
            // Everyone may read Definitions, so this is the token's own end.
            (
                FORBIDDEN,
                engine
                    .lapsed(&caller, Verb::Get, DEFINITIONS, "")
                    .await
                    .to_string(),
            )
        };
        tokio::select! {
            end = lapsed => end,
            () = engine.stopped() => (GOING_AWAY, "the server is stopping".into()),
        }
    }

    async fn start(self, operation: Operation) -> Result<BoxStream<'static, Answer>, Problem> {
        let caller = self.caller.borrow().clone();
        let caller =
            caller.ok_or_else(|| Error::Unauthenticated("send connection_init first".into()))?;
        self.api.engine.throttle(&caller)?;
        (self.api.engine.store().catch_up().await).map_err(Error::from)?;
        let slot = self.slots.try_acquire_owned().map_err(|_| {
            let why = format!(
                "a connection runs at most {MAX_OPERATIONS} operations: end one, or open another"
            );
            Problem::new(StatusCode::TOO_MANY_REQUESTS, why)
        })?;
        let generated = self.door.schemas.current(&self.api.engine).await?;
        let visit = Visit::new(self.api, self.door.paas.clone(), caller);
        let answers = answers(&generated, admit(&generated, visit, operation));
        Ok(answers.inspect(move |_| _ = slot.num_permits()).boxed())
    }
}

#[async_graphql::async_trait::async_trait]
impl Executor for Runner {
    async fn execute(&self, operation: Operation) -> Answer {
        self.execute_stream(operation, None)
            .next()
            .await
            .unwrap_or_default()
    }

    fn execute_stream(
        &self,
        operation: Operation,
        _: Option<Arc<Data>>,
    ) -> BoxStream<'static, Answer> {
        let refused = |problem| stream::iter([Answer::from_errors(vec![refusal(problem)])]).boxed();
        let started = stream::once(self.clone().start(operation));
        started
            .flat_map(move |started| started.unwrap_or_else(refused))
            .boxed()
    }
}
