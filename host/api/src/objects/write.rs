//! Creating, changing and deleting one object.

use axum::Json;
use axum::body::Body;
use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::response::{IntoResponse, Response};
use http::header::{LOCATION, WARNING};
use http::{HeaderMap, HeaderValue, Method, StatusCode};
use serde::Deserialize;
use setpoint_engine::{
    Caller, Delete, Document, Edit, Error, Intent, Outcome, UnknownFields, Write, Written,
};
use setpoint_model::Revision;
use setpoint_model::kinds::{GUARDS, POLICIES};

use super::answer;
use super::target::Target;
use crate::params::{Wait, idempotency_key, precondition};
use crate::{Api, Authenticated, Params, Problem, body};

const MAX_WARNINGS: usize = 8;
const MAX_WARNING_CHARS: usize = 400;

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Query {
    wait: Option<String>,
    timeout: Option<String>,
    field_validation: Option<FieldValidation>,
    dry_run: Option<DryRun>,
    plan: Option<String>,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "camelCase")]
enum DryRun {
    /// Kubernetes says `All`.
    #[serde(alias = "All")]
    True,
    False,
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
    is_dry_run: bool,
    /// The write is made only if this is still its plan.
    plan: Option<String>,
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
            is_dry_run: query.dry_run == Some(DryRun::True),
            plan: query.plan,
            api: api.clone(),
            caller,
            target,
            method: parts.method,
            headers: parts.headers,
        })
    }
}

impl Asked {
    /// Makes the write, or only plans it. `answer` may improve on the usual answer to one that is made.
    async fn write(
        self,
        edit: impl FnOnce(Document) -> Edit,
        answer: impl FnOnce(&Self, &Written) -> Result<Response, Problem>,
    ) -> Result<Response, Problem> {
        let Target { kind, key } = &self.target;
        let (edit, precondition, unknown_fields) = (
            edit(self.document.clone()),
            precondition(&self.headers)?,
            self.unknown_fields,
        );
        if self.is_dry_run || self.plan.is_some() {
            return Box::pin(self.by_plan(
                Intent::Write {
                    key: key.clone(),
                    edit,
                    precondition,
                    unknown_fields,
                },
                answer,
            ))
            .await;
        }

        let write = Write {
            precondition,
            unknown_fields,
            idempotency_key: self.idempotency_key(),
            ..Write::new(kind, key.namespace(), key.name(), edit)
        };
        let written = self.api.engine.write(&self.caller, write).await?;
        answer(&self, &self.wait_on(written).await?)
    }

    async fn by_plan(
        &self,
        intent: Intent,
        answer: impl FnOnce(&Self, &Written) -> Result<Response, Problem>,
    ) -> Result<Response, Problem> {
        let engine = &self.api.engine;
        if self.is_dry_run {
            return Ok(Json(engine.plan(&self.caller, vec![intent]).await?).into_response());
        }
        let written = engine
            .apply(
                &self.caller,
                &[intent],
                self.plan.as_deref(),
                self.idempotency_key(),
            )
            .await?
            .pop();
        answer(
            self,
            &self
                .wait_on(written.expect("a write has an answer"))
                .await?,
        )
    }

    fn idempotency_key(&self) -> Option<&str> {
        idempotency_key(&self.headers).filter(|_| self.method == Method::POST)
    }

    async fn wait_on(&self, mut written: Written) -> Result<Written, Problem> {
        // A policy's report on what is stored is usually there at once. With it in the answer, the
        // writer sees what breaks the policy, and the same write again gets the same resourceVersion.
        let is_policy = self.method != Method::DELETE
            && self.idempotency_key().is_none()
            && [POLICIES, GUARDS].contains(&self.target.key.resource());
        let report = is_policy.then(Wait::for_a_report);
        if let Some(wait) = self.wait.as_ref().or(report.as_ref()) {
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

    fn answer(&self, written: &Written) -> Result<Response, Problem> {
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
        for text in written.warnings.iter().take(MAX_WARNINGS) {
            headers.append(WARNING, warning(text));
        }
        Ok(response)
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

/// A plugin chose the text, so all but printable ASCII is replaced.
fn warning(text: &str) -> HeaderValue {
    let plain = |character: char| {
        if matches!(character, ' '..='~') {
            character
        } else {
            '?'
        }
    };
    let text: String = text.chars().take(MAX_WARNING_CHARS).map(plain).collect();
    HeaderValue::try_from(format!("299 - {text:?}")).expect("printable ASCII is a header value")
}

pub(super) async fn create(asked: Asked) -> Result<Response, Problem> {
    let answer = |asked: &Asked, written: &Written| {
        let mut response = asked.answer(written)?;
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
    };
    asked.write(Edit::Create, answer).await
}

pub(super) async fn put(asked: Asked) -> Result<Response, Problem> {
    asked.write(Edit::Put, Asked::answer).await
}

pub(super) async fn put_spec(asked: Asked) -> Result<Response, Problem> {
    asked.write(Edit::PutSpec, Asked::answer).await
}

pub(super) async fn patch(asked: Asked) -> Result<Response, Problem> {
    asked.write(Edit::Patch, Asked::answer).await
}

pub(super) async fn scale(asked: Asked) -> Result<Response, Problem> {
    let answer = |asked: &Asked, written: &Written| {
        let scale = asked
            .api
            .engine
            .scale_of(&asked.target.kind, &written.entry)?;
        Ok(asked.answer(written)?.map(|_| scale.to_string().into()))
    };
    asked.write(Edit::Scale, answer).await
}

pub(super) async fn rollback(asked: Asked) -> Result<Response, Problem> {
    #[derive(Default, Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Options {
        revision: Option<Revision>,
    }
    let Options { revision } = asked.options()?;
    asked
        .write(|_| Edit::Rollback(revision), Asked::answer)
        .await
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
    if asked.is_dry_run || asked.plan.is_some() {
        return asked
            .by_plan(
                Intent::Delete(asked.target.key.clone(), delete),
                Asked::answer,
            )
            .await;
    }
    let written = asked
        .api
        .engine
        .delete(&asked.caller, &asked.target.key, &delete)
        .await?;
    asked.answer(&asked.wait_on(written).await?)
}

pub(super) async fn status(_: Asked) -> Problem {
    Problem::new(
        StatusCode::FORBIDDEN,
        "only the loop writes status, from what it observes: change the spec instead",
    )
}
