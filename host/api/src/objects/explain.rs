//! Why a composite's children are as they are.

use axum::Json;
use axum::extract::State;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde_json::{Value, json};

use super::target::Target;
use crate::{Api, Authenticated, Params, Problem};

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub(super) struct Query {
    /// Answers with all that `setpoint replay` needs instead.
    recording: bool,
}

pub(super) async fn explain(
    State(api): State<Api>,
    Authenticated(caller): Authenticated,
    Target { key, .. }: Target,
    Params(query): Params<Query>,
) -> Result<Json<Value>, Problem> {
    if query.recording {
        let (recording, components) = api.engine.export_recording(&caller, &key).await?;
        let components: Vec<_> = components
            .iter()
            .map(|bytes| BASE64_STANDARD.encode(bytes))
            .collect();
        return Ok(Json(
            json!({"recording": recording, "components": components}),
        ));
    }
    let (recording, explanation) = api.engine.explain(&caller, &key).await?;
    let mut answer = json!(explanation);
    answer["revision"] = json!(recording.revision);
    answer["steps"] = recording
        .steps
        .iter()
        .map(|step| json!({"step": step.step, "function": step.function, "digest": step.digest}))
        .collect();
    Ok(Json(answer))
}
