//! Probes. They need no token.

use axum::extract::State;
use futures::FutureExt;
use http::StatusCode;

use crate::{Api, Problem};

pub(crate) async fn live() -> &'static str {
    "ok\n"
}

/// Nothing is served before the store is loaded, so only the end of a run is unready, and a replica without its database.
pub(crate) async fn ready(State(api): State<Api>) -> Result<&'static str, Problem> {
    match api.engine.stopped().now_or_never() {
        Some(()) => Err(Problem::new(
            StatusCode::SERVICE_UNAVAILABLE,
            "the server is stopping",
        )),
        None if !api.engine.is_in_touch() => Err(Problem::new(
            StatusCode::SERVICE_UNAVAILABLE,
            "the database is out of reach",
        )),
        None => Ok("ok\n"),
    }
}
