//! Creating, changing and deleting one object.

use axum::body::Body;
use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::response::Response;
use http::header::{LOCATION, WARNING};
use http::{HeaderMap, HeaderValue, Method, StatusCode};
use serde::Deserialize;
use setpoint_engine::{
    Caller, Delete, Document, Edit, Error, Outcome, UnknownFields, Write, Written,
};
use setpoint_model::Revision;

use super::answer;
use super::target::Target;
use crate::params::{Wait, precondition};
use crate::{Api, Authenticated, Params, Problem, body};

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Query {
    wait: Option<String>,
    timeout: Option<String>,
    field_validation: Option<FieldValidation>,
}

#[derive(Deserialize, PartialEq)]
enum FieldValidation {
    Strict,
    Ignore,
}

/// All that a write's request says, apart from which edit it is.
pub(super) struct Asked {
    api: Api,
    caller: Caller,
    target: Target,
    method: Method,
    headers: HeaderMap,
    wait: Option<Wait>,
    unknown_fields: UnknownFields,
    document: Document,
}

impl FromRequest<Api> for Asked {
    type Rejection = Problem;

    async fn from_request(request: Request<Body>, api: &Api) -> Result<Self, Problem> {
        let (mut parts, content) = request.into_parts();
        let Authenticated(caller) = Authenticated::from_request_parts(&mut parts, api).await?;
        let target = Target::from_request_parts(&mut parts, api).await?;
        let Params::<Query>(query) = Params::from_request_parts(&mut parts, api).await?;
        let ignores = query.field_validation == Some(FieldValidation::Ignore);
        Ok(Self {
            wait: Wait::parse(query.wait, query.timeout.as_deref())?,
            unknown_fields: if ignores {
                UnknownFields::Drop
            } else {
                UnknownFields::Refuse
            },
            document: body::document(&parts.headers, content).await?,
            api: api.clone(),
            caller,
            target,
            method: parts.method,
            headers: parts.headers,
        })
    }
}

impl Asked {
    async fn write(&self, edit: impl FnOnce(Document) -> Edit) -> Result<Written, Problem> {
        let Target { kind, key } = &self.target;
        let idempotency_key = self
            .headers
            .get("idempotency-key")
            .filter(|_| self.method == Method::POST);
        let write = Write {
            precondition: precondition(&self.headers)?,
            unknown_fields: self.unknown_fields,
            idempotency_key: idempotency_key.map(|key| key.to_str().unwrap_or_default()),
            ..Write::new(
                kind,
                key.namespace(),
                key.name(),
                edit(self.document.clone()),
            )
        };
        let written = self.api.engine.write(&self.caller, write).await?;
        self.wait_on(written).await
    }

    async fn wait_on(&self, mut written: Written) -> Result<Written, Problem> {
        if let Some(wait) = &self.wait {
            let is_deleted = self.method == Method::DELETE;
            let until = if is_deleted {
                setpoint_engine::Until::Deleted
            } else {
                wait.until(Some(written.entry.metadata().generation))
            };
            match Box::pin(
                self.api
                    .engine
                    .wait(&self.caller, &written.entry, &until, wait.timeout),
            )
            .await?
            {
                Some(entry) => written.entry = entry,
                None if is_deleted => written.outcome = Outcome::Deleted,
                None => {}
            }
        }
        Ok(written)
    }

    fn answer(&self, written: &Written) -> Response {
        let mut response = answer::object(written.render(&self.api.engine), written.entry.revision);
        if written.outcome == Outcome::Created {
            *response.status_mut() = StatusCode::CREATED;
        }
        let headers = response.headers_mut();
        headers.insert(
            "setpoint-result",
            HeaderValue::from_static(written.outcome.as_str()),
        );
        if written.replayed {
            headers.insert("idempotent-replayed", HeaderValue::from_static("true"));
        }
        headers.extend(self.deprecation(written).map(|warning| (WARNING, warning)));
        response
    }

    fn deprecation(&self, written: &Written) -> Option<HeaderValue> {
        let kind = &self.target.kind;
        kind.definition
            .served()
            .find(|version| version.deprecated == Some(true))?;
        let api_version = written.entry.object().api_version;
        let version = kind
            .version(&api_version)
            .filter(|version| version.deprecated == Some(true))?;
        let text = version
            .deprecation_warning
            .clone()
            .unwrap_or(format!("{api_version} {} is deprecated", kind.name()));
        format!("299 - {text:?}").try_into().ok()
    }

    /// The optional body of a DELETE or a rollback.
    fn options<T: serde::de::DeserializeOwned + Default>(&self) -> Result<T, Problem> {
        if matches!(&self.document, Document::Json(bytes) | Document::Yaml(bytes) if bytes.trim_ascii().is_empty())
        {
            return Ok(T::default());
        }
        let options = serde_path_to_error::deserialize(self.document.parse()?);
        Ok(options
            .map_err(|error| Error::invalid(error.path().to_string(), error.inner().to_string()))?)
    }
}

pub(super) async fn create(asked: Asked) -> Result<Response, Problem> {
    let written = asked.write(Edit::Create).await?;
    let mut response = asked.answer(&written);
    let key = &written.entry.key;
    let location = match key.namespace() {
        "" => format!("/api/v1/{}/{}", key.resource(), key.name()),
        namespace => format!(
            "/api/v1/namespaces/{namespace}/{}/{}",
            key.resource(),
            key.name()
        ),
    };
    response.headers_mut().extend(
        location
            .try_into()
            .ok()
            .map(|location| (LOCATION, location)),
    );
    Ok(response)
}

pub(super) async fn put(asked: Asked) -> Result<Response, Problem> {
    Ok(asked.answer(&asked.write(Edit::Put).await?))
}

pub(super) async fn put_spec(asked: Asked) -> Result<Response, Problem> {
    Ok(asked.answer(&asked.write(Edit::PutSpec).await?))
}

pub(super) async fn patch(asked: Asked) -> Result<Response, Problem> {
    Ok(asked.answer(&asked.write(Edit::Patch).await?))
}

pub(super) async fn scale(asked: Asked) -> Result<Response, Problem> {
    let written = asked.write(Edit::Scale).await?;
    let scale = asked
        .api
        .engine
        .scale_of(&asked.target.kind, &written.entry)?;
    Ok(asked.answer(&written).map(|_| scale.to_string().into()))
}

pub(super) async fn rollback(asked: Asked) -> Result<Response, Problem> {
    #[derive(Default, Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Options {
        revision: Option<Revision>,
    }
    let Options { revision } = asked.options()?;
    Ok(asked.answer(&asked.write(|_| Edit::Rollback(revision)).await?))
}

pub(super) async fn delete(asked: Asked) -> Result<Response, Problem> {
    /// The body may be the object as it was read, or Kubernetes' DeleteOptions.
    #[derive(Default, Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Options {
        #[serde(default, alias = "preconditions")]
        metadata: Identity,
        dry_run: Option<serde_json::Value>,
        propagation_policy: Option<String>,
    }
    #[derive(Default, Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Identity {
        resource_version: Option<Revision>,
        uid: Option<String>,
    }
    let Options {
        metadata: Identity {
            resource_version,
            uid,
        },
        dry_run,
        propagation_policy,
    } = asked.options()?;
    if dry_run.is_some() || propagation_policy.as_deref() == Some("Orphan") {
        return Err(Problem::unreadable(
            "the body of a DELETE takes preconditions only: children always go with their owner",
        ));
    }
    let delete = Delete {
        precondition: precondition(&asked.headers)?,
        resource_version,
        uid,
    };
    let written = asked
        .api
        .engine
        .delete(&asked.caller, &asked.target.key, &delete)
        .await?;
    Ok(asked.answer(&asked.wait_on(written).await?))
}

pub(super) async fn status(_: Asked) -> Problem {
    Problem::new(
        StatusCode::FORBIDDEN,
        "only the loop writes status, from what it observes: change the spec instead",
    )
}
