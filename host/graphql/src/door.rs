//! `/graphql` over HTTP: an operation in a POST or a GET, answered as JSON or as server-sent events.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use async_graphql::parser::types::OperationType;
use async_graphql::{Request as Operation, Response as Answer, ServerError};
use axum::body::Body;
use axum::extract::{FromRequestParts, Request, State};
use axum::response::{IntoResponse, Response};
use futures::stream::{self, BoxStream, StreamExt};
use http::header::{ACCEPT, CACHE_CONTROL, CONTENT_TYPE, UPGRADE};
use http::{HeaderMap, HeaderValue, Method, StatusCode};
use serde::Deserialize;
use serde_json::{Value, json};
use setpoint_api::{Api, Authenticated, Params, Problem, Routes, read_body};
use setpoint_paas::Paas;

use crate::direct::{Lane, Posted};
use crate::schema::{Generated, Schemas};
use crate::visit::{Faults, Visit, error};
use crate::{limits, roots, socket};

/// The largest object, and the operation around it.
pub const MAX_BYTES: usize = setpoint_documents::MAX_BYTES + (64 << 10);
/// Of the text of a query. Large objects go in variables.
const MAX_QUERY_BYTES: usize = 128 << 10;
/// Well within what proxies allow an idle connection.
const KEEP_ALIVE: Duration = Duration::from_secs(10);

pub struct Door {
    pub paas: Paas,
    pub schemas: Schemas,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Query {
    query: Option<String>,
    variables: Option<String>,
    operation_name: Option<String>,
}

/// An operation that is within the limits.
pub struct Admitted {
    operation: Operation,
    kind: Option<OperationType>,
    lane: Option<Lane>,
    faults: Faults,
}

pub fn add_routes(routes: &mut Routes, paas: Paas) {
    let door = Arc::new(Door {
        paas,
        schemas: Schemas::default(),
    });
    let other = door.clone();
    routes.add(Method::POST, "/graphql", move |State(api): State<Api>, request: Request| async move { door.post(api, request).await });
    routes.add(Method::GET, "/graphql", move |State(api): State<Api>, request: Request| async move { other.get(api, request).await });
}

impl Door {
    async fn post(&self, api: Api, request: Request) -> Result<Response, Problem> {
        let (mut parts, body) = request.into_parts();
        let Authenticated(caller) = Authenticated::from_request_parts(&mut parts, &api).await?;
        let bytes = read_body(&parts.headers, body, MAX_BYTES).await?;
        let generated = self.schemas.current(&api.engine).await?;
        let visit = Visit::new(api, self.paas.clone(), caller);
        if !takes_only_events(&parts.headers)
            && let Ok(posted) = serde_json::from_slice::<Posted>(&bytes)
            && let Some(answer) = generated.lanes.answer(&visit, &posted).await
        {
            return Ok(plain_json(answer));
        }
        let operation = serde_json::from_slice(&bytes).map_err(|error| {
            Problem::unreadable(format!("the body must be one JSON object with query, and perhaps variables and operationName: {error}"))
        })?;
        Ok(Box::pin(respond(
            &generated,
            admit(&generated, visit, operation),
            &parts.headers,
        ))
        .await)
    }

    async fn get(self: Arc<Self>, api: Api, request: Request) -> Result<Response, Problem> {
        if request.headers().contains_key(UPGRADE) {
            return socket::accept(self, api, request).await;
        }
        let (mut parts, _) = request.into_parts();
        let Authenticated(caller) = Authenticated::from_request_parts(&mut parts, &api).await?;
        let Params::<Query>(asked) = Params::from_request_parts(&mut parts, &api).await?;
        let generated = self.schemas.current(&api.engine).await?;
        let Some(query) = asked.query else {
            return Ok(generated.schema.sdl().into_response());
        };
        let mut operation = Operation::new(query);
        operation.operation_name = asked.operation_name;
        if let Some(text) = asked.variables {
            let unreadable =
                |error| Problem::unreadable(format!("variables: must be a JSON object: {error}"));
            operation.variables = serde_json::from_str(&text).map_err(unreadable)?;
        }
        let admitted = admit(
            &generated,
            Visit::new(api, self.paas.clone(), caller),
            operation,
        );
        if admitted
            .as_ref()
            .is_ok_and(|it| it.kind == Some(OperationType::Mutation))
        {
            return Err(Problem::new(
                StatusCode::METHOD_NOT_ALLOWED,
                "a mutation must be sent with POST",
            ));
        }
        Ok(Box::pin(respond(&generated, admitted, &parts.headers)).await)
    }
}

pub fn admit(
    generated: &Generated,
    visit: Visit,
    mut operation: Operation,
) -> Result<Admitted, ServerError> {
    if operation.query.len() > MAX_QUERY_BYTES {
        let why = format!(
            "the query is over the limit of {MAX_QUERY_BYTES} bytes: pass objects as variables"
        );
        return Err(ServerError::new(why, None));
    }
    // Some clients send an empty name for none.
    operation.operation_name.take_if(|name| name.is_empty());
    let mut document = limits::parse(generated, &operation)?;
    roots::hoist(&mut document)?;
    let wanted = operation.operation_name.as_deref();
    let mut all = document.operations.iter();
    let chosen = all.find(|(name, _)| wanted.is_none() || wanted == name.map(|name| name.as_str()));
    let kind = chosen.map(|(_, chosen)| chosen.node.ty);
    let lane = Lane::compile(generated, &document);
    operation.set_parsed_query(document);
    let faults = Faults::default();
    Ok(Admitted {
        operation: operation.data(visit).data(faults.clone()),
        kind,
        lane,
        faults,
    })
}

/// One answer for a query or a mutation, and one for each event of a subscription.
pub fn answers(
    generated: &Generated,
    admitted: Result<Admitted, ServerError>,
) -> BoxStream<'static, Answer> {
    match admitted {
        Ok(Admitted {
            operation, faults, ..
        }) => {
            let answers = generated.schema.execute_stream(operation);
            answers.map(move |answer| faults.add_to(answer)).boxed()
        }
        Err(refusal) => stream::iter([Answer::from_errors(vec![refusal])]).boxed(),
    }
}

pub fn refusal(problem: Problem) -> ServerError {
    let refusal = error(problem);
    let mut unplaced = ServerError::new(refusal.message, None);
    unplaced.extensions = refusal.extensions;
    unplaced
}

async fn respond(
    generated: &Generated,
    admitted: Result<Admitted, ServerError>,
    headers: &HeaderMap,
) -> Response {
    let is_subscription = admitted
        .as_ref()
        .is_ok_and(|it| it.kind == Some(OperationType::Subscription));
    if is_subscription || takes_only_events(headers) {
        return events(answers(generated, admitted));
    }
    let answer = match admitted {
        Err(refusal) => Answer::from_errors(vec![refusal]),
        Ok(Admitted {
            operation,
            lane,
            faults,
            ..
        }) => {
            let lane = lane.map(|lane| (operation.query.clone(), lane));
            let answer = faults.add_to(generated.schema.execute(operation).await);
            if let Some((query, lane)) = lane.filter(|_| answer.is_ok()) {
                generated.lanes.keep(query, lane);
            }
            answer
        }
    };
    plain_json(text_of(&answer))
}

fn text_of(answer: &Answer) -> String {
    serde_json::to_string(answer).unwrap_or_else(|error| {
        json!({"data": Value::Null, "errors": [{"message": error.to_string()}]}).to_string()
    })
}

fn takes_only_events(headers: &HeaderMap) -> bool {
    headers
        .get(ACCEPT)
        .is_some_and(|accept| accept == "text/event-stream")
}

fn plain_json(text: String) -> Response {
    let mut response = Response::new(text.into());
    (response.headers_mut()).insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    response
}

/// As the GraphQL over SSE protocol has them, with one connection for each operation.
fn events(answers: BoxStream<'static, Answer>) -> Response {
    let frames = stream::unfold(Some(answers), |answers| async move {
        let mut answers = answers?;
        Some(
            match tokio::time::timeout(KEEP_ALIVE, answers.next()).await {
                Err(_) => (":\n\n".to_owned(), Some(answers)),
                Ok(Some(answer)) => (
                    format!("event: next\ndata: {}\n\n", text_of(&answer)),
                    Some(answers),
                ),
                Ok(None) => ("event: complete\ndata: \n\n".to_owned(), None),
            },
        )
    });
    let headers = [
        (CONTENT_TYPE, "text/event-stream"),
        (CACHE_CONTROL, "no-store"),
    ];
    (headers, Body::from_stream(frames.map(Ok::<_, Infallible>))).into_response()
}
