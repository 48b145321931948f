//! Uploads of components.

use axum::Json;
use axum::extract::{Request, State};
use http::StatusCode;
use serde_json::{Value, json};
use setpoint_model::kinds::{PLUGINS, Verb};

use crate::{Api, Authenticated, Problem, body};

pub(crate) const MAX_COMPONENT_BYTES: usize = 64 << 20;

pub(crate) async fn upload(
    State(api): State<Api>,
    Authenticated(caller): Authenticated,
    request: Request,
) -> Result<(StatusCode, Json<Value>), Problem> {
    // Before the body is read, since it may be large.
    api.engine.authorize(
        &caller,
        Verb::Create,
        api.engine.catalog().kind(PLUGINS)?,
        "",
    )?;
    let (parts, content) = request.into_parts();
    let bytes = body::read(&parts.headers, content, MAX_COMPONENT_BYTES).await?;
    let component = api.engine.upload(&caller, bytes).await?;
    let answer = json!({
        "digest": component.digest(),
        "world": component.world().to_string(),
        "capabilities": component.capabilities(),
    });
    Ok((StatusCode::CREATED, Json(answer)))
}
