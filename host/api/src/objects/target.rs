//! What a URL is about.

use std::sync::Arc;

use axum::extract::{FromRequestParts, RawPathParams};
use http::StatusCode;
use http::request::Parts;
use setpoint_engine::Kind;
use setpoint_model::kinds::NAMESPACES;
use setpoint_model::{ObjectKey, is_dns_label};

use crate::{Api, Problem};

pub struct Target {
    pub kind: Arc<Kind>,
    /// Its name is empty for a collection, and its namespace for a global kind or for all namespaces.
    pub key: ObjectKey,
}

impl FromRequestParts<Api> for Target {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, api: &Api) -> Result<Self, Problem> {
        let params = RawPathParams::from_request_parts(parts, api)
            .await
            .map_err(|error| Problem::unreadable(error.body_text()))?;
        let param = |wanted| {
            params
                .iter()
                .find(|(name, _)| *name == wanted)
                .map_or("", |(_, value)| value)
        };
        let (resource, namespace, name) = match (param("resource"), param("namespace")) {
            ("", namespace) => (NAMESPACES, "", namespace),
            (resource, namespace) => (resource, namespace, param("name")),
        };
        let kind = api.engine.catalog().kind(resource)?.clone();
        let wrong = |detail: String| Err(Problem::new(StatusCode::NOT_FOUND, detail));
        let is_about_one = !name.is_empty() || parts.method == http::Method::POST;
        if kind.is_namespaced() && namespace.is_empty() && is_about_one {
            return wrong(format!(
                "{resource} live in namespaces: use /api/v1/namespaces/NAMESPACE/{resource}"
            ));
        }
        if !kind.is_namespaced() && !namespace.is_empty() {
            return wrong(format!("{resource} are global: use /api/v1/{resource}"));
        }
        if !namespace.is_empty() && !is_dns_label(namespace) {
            return wrong(format!(
                "{namespace:?} cannot be a namespace: a name has lower-case letters, digits and '-'"
            ));
        }
        Ok(Self {
            key: ObjectKey::new(resource, namespace, name),
            kind,
        })
    }
}
