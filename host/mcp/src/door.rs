//! `/mcp`: checks the token and the session of every request, and then picks who answers it.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::{FromRequestParts, Request, State};
use axum::response::{IntoResponse, Response};
use http::header::{ACCEPT, CONTENT_TYPE};
use http::request::Parts;
use http::{HeaderValue, Method, StatusCode};
use rmcp::ErrorData;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use serde_json::{Value, json};
use setpoint_api::{Api, Authenticated, Problem, Routes, read_body};
use setpoint_engine::{Caller, Engine};
use setpoint_model::Revision;
use setpoint_paas::Paas;
use tokio_util::sync::CancellationToken;

use crate::direct::Message;
use crate::handler::Handler;
use crate::sessions::Sessions;
use crate::{Hosts, subscription};

pub const SESSION: &str = "mcp-session-id";
/// The largest object, and the message around it.
const MAX_BYTES: usize = setpoint_documents::MAX_BYTES + (64 << 10);

/// What answering one request takes.
#[derive(Clone)]
pub struct Visit {
    pub api: Api,
    pub paas: Paas,
    pub caller: Caller,
}

/// The store's head when a request came. A subscription tells of all that follows it.
#[derive(Clone, Copy)]
pub struct Arrival(pub Revision);

struct Door {
    paas: Paas,
    hosts: Hosts,
    sessions: Arc<Sessions>,
    in_session: StreamableHttpService<Handler, LocalSessionManager>,
    alone: StreamableHttpService<Handler, LocalSessionManager>,
}

pub fn add_routes(routes: &mut Routes, engine: &Arc<Engine>, paas: Paas, hosts: Hosts) {
    let (sessions, stopping) = (Arc::new(Sessions::new()), CancellationToken::new());
    let service = |has_sessions| {
        let config = StreamableHttpServerConfig::default()
            // `Hosts` has checked already, also for the calls that rmcp does not see.
            .disable_allowed_hosts()
            .with_legacy_session_mode(has_sessions)
            .with_json_response(true)
            .with_sse_retry(None)
            .with_cancellation_token(stopping.clone());
        StreamableHttpService::new(|| Ok(Handler::default()), sessions.manager.clone(), config)
    };
    let door = Arc::new(Door {
        in_session: service(true),
        alone: service(false),
        paas,
        hosts,
        sessions,
    });
    let engine = engine.clone();
    tokio::spawn(async move {
        engine.stopped().await;
        stopping.cancel();
    });
    for method in [Method::POST, Method::GET, Method::DELETE] {
        let door = door.clone();
        let handler = move |State(api): State<Api>, request: Request| async move {
            door.answer(api, request).await
        };
        routes.add(method, "/mcp", handler);
    }
}

impl Door {
    async fn answer(&self, api: Api, request: Request) -> Result<Response, Problem> {
        let (mut parts, body) = request.into_parts();
        self.hosts.check(&parts)?;
        let Authenticated(caller) = Authenticated::from_request_parts(&mut parts, &api).await?;
        let session = parts.headers.get(SESSION).cloned();
        let session = session.as_ref().map(|id| id.to_str().unwrap_or_default());
        if session.is_some_and(|id| !self.sessions.admits(&caller, id)) {
            let why = "this token has no such session: initialize again";
            return Err(Problem::new(StatusCode::NOT_FOUND, why));
        }
        let visit = Visit {
            api,
            paas: self.paas.clone(),
            caller,
        };
        if let Some(id) = session.filter(|_| parts.method == Method::DELETE) {
            self.sessions.end(&visit.caller, id);
            return Ok(StatusCode::NO_CONTENT.into_response());
        }
        if parts.method != Method::POST {
            return Ok(
                Box::pin(self.pass_on(visit, parts, Body::empty(), session.is_some())).await,
            );
        }

        let bytes = read_body(&parts.headers, body, MAX_BYTES).await?;
        let message = match Message::parse(&bytes) {
            Ok(message) => message,
            Err(error) => return Ok(refusal(StatusCode::BAD_REQUEST, &Value::Null, error)),
        };
        if let Some(call) = message.direct_call(&parts.headers) {
            return Ok(call.answer(&visit).await);
        }
        // rmcp acknowledges a subscription before its handler could refuse it.
        if message.method() == "subscriptions/listen" {
            let request: Value = serde_json::from_slice(&bytes).unwrap_or_default();
            if let Err(error) = subscription::check(&visit, &request["params"]["notifications"]) {
                return Ok(refusal(StatusCode::OK, &request["id"], error));
            }
        }
        // A client that takes no stream gets plain JSON, and so no session.
        let is_stream = |value: &HeaderValue| {
            value
                .to_str()
                .is_ok_and(|it| it.contains("text/event-stream"))
        };
        let streams = parts.headers.get_all(ACCEPT).iter().any(is_stream);
        let both = HeaderValue::from_static("application/json, text/event-stream");
        parts.headers.insert(ACCEPT, both);
        // It has been read as JSON, whatever its label.
        (parts.headers).insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        let in_session = match message.method() {
            "initialize" => streams,
            "resources/subscribe" | "resources/unsubscribe" | "notifications/cancelled" => {
                session.is_some()
            }
            // A session can cancel its calls.
            "tools/call" => streams && session.is_some(),
            _ => false,
        };
        Ok(Box::pin(self.pass_on(visit, parts, bytes.clone().into(), in_session)).await)
    }

    async fn pass_on(
        &self,
        visit: Visit,
        mut parts: Parts,
        body: Body,
        in_session: bool,
    ) -> Response {
        let (engine, caller) = (visit.api.engine.clone(), visit.caller.clone());
        parts.extensions.insert(Arrival(engine.store().head()));
        parts.extensions.insert(visit);
        let service = if in_session {
            &self.in_session
        } else {
            &self.alone
        };
        let response = service.handle(Request::from_parts(parts, body)).await;
        if let Some(Ok(id)) = response.headers().get(SESSION).map(HeaderValue::to_str) {
            self.sessions.begin(engine, caller, id.into());
        }
        response.map(Body::new)
    }
}

fn refusal(status: StatusCode, id: &Value, error: ErrorData) -> Response {
    let body = json!({"jsonrpc": "2.0", "id": id, "error": error}).to_string();
    (status, [(CONTENT_TYPE, "application/json")], body).into_response()
}
