//! The answering side. Its routes are for replicas alone, so discovery does not list them.

use std::path::Path;
use std::sync::Arc;

use axum::Router;
use axum::extract::Request;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use http::header::{AUTHORIZATION, CONNECTION, UPGRADE};
use http::{HeaderMap, StatusCode};
use hyper_util::rt::TokioIo;
use setpoint_api::{Problem, read_body};
use setpoint_engine::Engine;
use setpoint_model::Digest;

use crate::Peers;
use crate::peers::{MACHINE, PROTOCOL, QUESTIONS};

const MAX_QUESTION_BYTES: usize = 16 << 20;

impl Peers {
    /// Adds what the other replicas call. All but the home replica also pass git's requests on to that one.
    pub fn extend(
        self: &Arc<Self>,
        router: Router,
        engine: Arc<Engine>,
        data_dir: &Path,
    ) -> Router {
        let is_home = engine.replica_name() == Some(self.home.as_str());
        let peers = self.clone();
        let answer = move |request: Request| async move { peers.answer(&engine, request).await };
        let (router, peers) = (router.route(QUESTIONS, post(answer)), self.clone());
        if !is_home {
            return router.layer(axum::middleware::from_fn_with_state(
                peers,
                crate::git::pass_on,
            ));
        }
        let data_dir = data_dir.to_owned();
        let join = move |request: Request| async move { peers.join(&data_dir, request).await };
        router.route(MACHINE, get(join))
    }

    fn check(&self, headers: &HeaderMap) -> Result<(), Problem> {
        let given = headers.get(AUTHORIZATION).map(|value| value.as_bytes());
        let token = given.and_then(|given| given.strip_prefix(b"Bearer "));
        // By their digests, so that the time it takes says nothing of the token.
        if token.map(Digest::of) == Some(Digest::of(self.token.as_bytes())) {
            return Ok(());
        }
        let why = "this is only for replicas, which share a --key-file";
        Err(Problem::new(StatusCode::UNAUTHORIZED, why))
    }

    async fn answer(&self, engine: &Engine, request: Request) -> Result<String, Problem> {
        let (parts, body) = request.into_parts();
        self.check(&parts.headers)?;
        let question = read_body(&parts.headers, body, MAX_QUESTION_BYTES).await?;
        Ok(engine.answer_replica(&question).await?)
    }

    /// Makes the connection one to the machine process.
    async fn join(&self, data_dir: &Path, request: Request) -> Result<Response, Problem> {
        self.check(request.headers())?;
        let mut machine = setpoint_machine::connect(data_dir).await.map_err(|error| {
            let why = format!("the machine process is unavailable: {error}");
            Problem::new(StatusCode::SERVICE_UNAVAILABLE, why)
        })?;
        let upgrade = hyper::upgrade::on(request);
        tokio::spawn(async move {
            if let Ok(far) = upgrade.await {
                _ = tokio::io::copy_bidirectional(&mut TokioIo::new(far), &mut machine).await;
            }
        });
        let headers = [(CONNECTION, "upgrade"), (UPGRADE, PROTOCOL)];
        Ok((StatusCode::SWITCHING_PROTOCOLS, headers).into_response())
    }
}
