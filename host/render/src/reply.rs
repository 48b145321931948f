//! Answers and refusals, in Render's forms.

use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use http::StatusCode;
use http::header::CONTENT_TYPE;
use serde_json::{Value, json};
use setpoint_api::Problem;

pub type Result<T = Reply, E = Refusal> = std::result::Result<T, E>;

pub enum Reply {
    Json(StatusCode, Bytes),
    Empty(StatusCode),
    /// A stream or an upgrade.
    Other(Box<Response>),
}

impl Reply {
    pub fn ok(body: impl Into<Shown>) -> Result {
        Ok(Self::Json(StatusCode::OK, body.into().0))
    }

    pub fn created(body: impl Into<Shown>) -> Result {
        Ok(Self::Json(StatusCode::CREATED, body.into().0))
    }

    pub const ACCEPTED: Self = Self::Empty(StatusCode::ACCEPTED);
    pub const DELETED: Self = Self::Empty(StatusCode::NO_CONTENT);
}

impl IntoResponse for Reply {
    fn into_response(self) -> Response {
        match self {
            Self::Json(status, body) => {
                (status, [(CONTENT_TYPE, "application/json")], body).into_response()
            }
            Self::Empty(status) => status.into_response(),
            Self::Other(response) => *response,
        }
    }
}

/// JSON with no null in it, since Render's SDK crashes on those.
#[derive(Clone)]
pub struct Shown(pub Bytes);

impl Shown {
    pub fn value(&self) -> Value {
        serde_json::from_slice(&self.0).unwrap_or_default()
    }
}

impl From<Value> for Shown {
    fn from(mut value: Value) -> Self {
        drop_nulls(&mut value);
        Self(value.to_string().into())
    }
}

pub fn drop_nulls(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|_, value| !value.is_null());
            fields.values_mut().for_each(drop_nulls);
        }
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}

#[derive(Debug)]
pub struct Refusal {
    pub status: StatusCode,
    pub message: String,
}

impl Refusal {
    pub fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self {
            status,
            message: message.into(),
        }
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, message)
    }

    pub fn conflict(message: impl Into<String>) -> Self {
        Self::new(StatusCode::CONFLICT, message)
    }

    pub fn not_found(id: &str) -> Self {
        Self::new(StatusCode::NOT_FOUND, format!("not found: {id}"))
    }
}

impl<E: Into<Problem>> From<E> for Refusal {
    fn from(error: E) -> Self {
        let problem = error.into();
        let status = match problem.status {
            StatusCode::UNPROCESSABLE_ENTITY => StatusCode::BAD_REQUEST,
            // The package's own policy checks what a schema cannot.
            StatusCode::FORBIDDEN if problem.to_json()["policy"] == "services.setpoint" => {
                StatusCode::BAD_REQUEST
            }
            // A write that waits for approval. Render's clients would take a 202 for success.
            StatusCode::ACCEPTED => StatusCode::FORBIDDEN,
            status => status,
        };
        Self::new(status, problem.detail)
    }
}

impl From<Refusal> for Reply {
    fn from(Refusal { status, message }: Refusal) -> Self {
        let id = status
            .canonical_reason()
            .unwrap_or_default()
            .to_lowercase()
            .replace(' ', "_");
        Self::Json(
            status,
            json!({"id": id, "message": message}).to_string().into(),
        )
    }
}
