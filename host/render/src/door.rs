//! What every operation goes through: its caller, its body, its idempotency key and the answer's headers.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::{FromRequestParts, Path, RawPathParams, RawQuery, Request, State};
use axum::response::{IntoResponse, Response};
use http::{HeaderMap, Method, StatusCode};
use serde_json::json;
use setpoint_api::{Api, Routes};
use setpoint_engine::{Caller, Engine, Error};
use setpoint_model::Digest;
use setpoint_paas::Paas;

use crate::call::Call;
use crate::index::Index;
use crate::operations::{self, Operation};
use crate::query::Query;
use crate::reply::{Reply, Result};

/// A secret file may have 1 MiB, and more as JSON.
const MAX_BODY_BYTES: usize = 2 << 20;

/// Where Services answer, which a client is told before the first Deploy is live.
pub struct Gateway {
    pub domain: String,
    pub https_port: u16,
}

pub struct Render {
    pub(crate) engine: Arc<Engine>,
    pub(crate) paas: Paas,
    pub(crate) gateway: Gateway,
    /// Of this server.
    pub(crate) url: String,
    pub(crate) index: Index,
}

impl Render {
    pub fn new(engine: Arc<Engine>, paas: Paas, gateway: Gateway, url: String) -> Arc<Self> {
        Arc::new(Self {
            engine,
            paas,
            gateway,
            url,
            index: Index::default(),
        })
    }

    pub fn add_routes(self: &Arc<Self>, routes: &mut Routes) {
        for operation in operations::all() {
            let (door, method) = (self.clone(), operation.method.clone());
            let path = format!("/v1{}", operation.path);
            let handler =
                move |State(api): State<Api>, request: Request| door.serve(api, operation, request);
            routes.add(method, &path, handler);
        }
        for method in [Method::GET, Method::POST] {
            let door = self.clone();
            let handler = move |Path(id): Path<String>,
                                RawQuery(query): RawQuery,
                                headers: HeaderMap| async move {
                let reply = door.deploy_by_hook(id, Query::parse(query.as_deref()), headers);
                reply.await.unwrap_or_else(Reply::from)
            };
            routes.add(method, "/deploy/{serviceId}", handler);
        }
    }

    async fn serve(self: Arc<Self>, api: Api, operation: Operation, request: Request) -> Response {
        let limit = self.engine.rate_limit();
        let admitted = api.admit_bearer(request.headers()).await;
        let remaining = match &admitted {
            Ok((_, remaining)) => *remaining,
            Err(Error::RateLimited { .. }) => 0,
            Err(_) => limit.burst.get(),
        };
        let conflict = operation.status_of_conflict();
        let mut reply = match admitted {
            Ok((caller, _)) => self.answer(api, caller, operation, request).await,
            Err(error) => Err(error.into()),
        };
        if let Err(refusal) = &mut reply
            && refusal.status == StatusCode::CONFLICT
        {
            refusal.status = conflict;
        }
        let mut response = reply.unwrap_or_else(Reply::from).into_response();
        let is_throttled = response.status() == StatusCode::TOO_MANY_REQUESTS;
        let spent = limit.burst.get().saturating_sub(remaining);
        let headers = response.headers_mut();
        headers.insert("render-request-id", fastrand::u64(..).into());
        headers.insert("ratelimit-limit", limit.burst.get().into());
        headers.insert("ratelimit-remaining", remaining.into());
        headers.insert(
            "ratelimit-reset",
            spent.div_ceil(limit.per_second.get()).into(),
        );
        if is_throttled {
            // The lowest limit is one request a second.
            headers.insert("retry-after", 1_u32.into());
        }
        response
    }

    async fn answer(
        self: Arc<Self>,
        api: Api,
        caller: Caller,
        operation: Operation,
        request: Request,
    ) -> Result {
        let (mut parts, body) = request.into_parts();
        let params = RawPathParams::from_request_parts(&mut parts, &api).await;
        let params = params.map_err(|error| crate::reply::Refusal::invalid(error.body_text()))?;
        let query = Query::parse(parts.uri.query());
        if !operation.takes_query {
            query.finish()?;
        }
        let mut call = Call {
            params: params.iter().map(|(_, value)| value.into()).collect(),
            body: read(&parts, body).await?,
            door: self,
            caller,
            query,
            parts,
            mark: None,
        };
        let key = call.parts.headers.get("idempotency-key");
        let Some(key) = key.filter(|_| operation.method == Method::POST) else {
            return (operation.run)(call).await;
        };
        let key = String::from_utf8_lossy(key.as_bytes()).into_owned();
        let body = call
            .json::<serde_json::Value>()
            .unwrap_or_else(|_| json!(Digest::of(&call.body)));
        let request = json!([call.parts.uri.to_string(), body]);
        let (engine, caller) = (call.door.engine.clone(), call.caller.clone());
        call.mark = Some(Digest::of(
            json!([caller.name(), key, call.parts.uri.path()])
                .to_string()
                .as_bytes(),
        ));
        let first = async {
            let (status, body) = match (operation.run)(call).await? {
                Reply::Json(status, body) => (status, body),
                Reply::Empty(status) => (status, Default::default()),
                Reply::Other(_) => unreachable!("no POST answers with a stream"),
            };
            Result::<_>::Ok([status.as_str().as_bytes(), &body].concat())
        };
        let stored = Box::pin(engine.once(&caller, request, &key, first)).await?;
        let (status, body) = stored.split_at(3);
        let status = StatusCode::from_bytes(status).unwrap_or_default();
        Ok(match body {
            [] => Reply::Empty(status),
            _ => Reply::Json(status, body.to_vec().into()),
        })
    }
}

async fn read(parts: &http::request::Parts, body: Body) -> Result<bytes::Bytes> {
    match parts.method {
        Method::GET => Ok(Default::default()),
        _ => Ok(setpoint_api::read_body(&parts.headers, body, MAX_BODY_BYTES).await?),
    }
}
