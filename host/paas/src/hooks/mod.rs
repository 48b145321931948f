//! Requests that carry a Service's own key in place of a token: a forge's webhook, and a deploy hook.

mod forge;
mod signature;

use std::sync::Arc;

use axum::Json;
use axum::extract::{Path, Request, State};
use http::StatusCode;
use paas_kinds::{API_VERSION, HookKey, Hooks, PUSHED};
use serde::Deserialize;
use serde_json::{Value, json};
use setpoint_api::{Api, Params, Problem};
use setpoint_engine::{Caller, Document, Edit, Engine, Error, Write};
use setpoint_model::ObjectKey;
use setpoint_store::Entry;

use self::forge::{Delivery, News};
use crate::objects::{DEPLOYS, SERVICES, Service};
use crate::previews::Previews;

const MAX_DELIVERY_BYTES: usize = 4 << 20;

/// The hook of one Service. It acts as a developer of that namespace, so policies judge it.
struct Hook {
    service: Service,
    secret: String,
    caller: Caller,
}

/// The same whatever is wrong, so that a stranger learns no names.
fn refusal() -> Error {
    Error::Unauthenticated(
        "the signature or key is not that of this Service's hook: `setpoint hooks NAME` makes new ones".into(),
    )
}

impl Hook {
    fn find(
        engine: &Engine,
        (namespace, name): (String, String),
        which: fn(&Hooks) -> &Option<HookKey>,
    ) -> Result<Self, Error> {
        let service = Service::find(engine, &ObjectKey::new(SERVICES, &namespace, &name))?;
        let service = service.ok_or_else(refusal)?;
        let key = which(&service.spec.hooks).as_ref().ok_or_else(refusal)?;
        let secret = engine.secret_value(&namespace, &key.name, &key.key).ok();
        Ok(Self {
            secret: secret
                .filter(|secret| !secret.is_empty())
                .ok_or_else(refusal)?,
            caller: Caller::developer(format!("hook:{namespace}/{name}"), &namespace),
            service,
        })
    }

    /// The others that its Blueprint builds from the same repository. One delivery is news for them all.
    fn siblings(&self, engine: &Engine) -> Result<Vec<Service>, Error> {
        let url = |service: &Service| Some(service.spec.template.source.git.clone()?.url);
        let owner = self.service.entry.owner.iter();
        let blueprint = owner.filter(|owner| owner.resource() == "blueprints");
        let children = blueprint.flat_map(|owner| engine.store().children(owner));
        let services = children.filter(|it| it.key.resource() == SERVICES && !it.flags.deleting);
        let mut all = services
            .map(Service::parse)
            .collect::<Result<Vec<_>, _>>()?;
        all.retain(|other| other.uid() != self.service.uid() && url(other) == url(&self.service));
        Ok(all)
    }

    /// Returns what was done, if anything.
    async fn tell(
        &self,
        engine: &Engine,
        service: &Service,
        delivery: &Delivery,
    ) -> Result<Option<String>, Error> {
        let Some(source) = &service.spec.template.source.git else {
            let message = "this Service has no spec.source.git for a webhook to be about";
            return Err(Error::Conflict(message.into()));
        };
        let own = source.branch.as_ref().or(delivery.default_branch.as_ref());
        let previews = Previews::of(engine, &self.caller, service);
        match delivery.news.clone() {
            News::Push { branch, commit } if own == Some(&branch) => self
                .look_at_branch(engine, service, &commit)
                .await
                .map(Some),
            News::Push { branch, .. } => previews.pushed(&branch, None).await,
            News::BranchDeleted(branch) => previews.branch_deleted(&branch).await,
            News::PullRequest(pull) => {
                let is_into_own = own == Some(&pull.base);
                previews.pull_request(pull, is_into_own).await
            }
            News::Other => Ok(None),
        }
    }

    /// The branch is read from the repository, so a delivery that is late or sent again does no harm.
    async fn look_at_branch(
        &self,
        engine: &Engine,
        service: &Service,
        commit: &str,
    ) -> Result<String, Error> {
        let kind = engine.catalog().kind(SERVICES)?.clone();
        let patch = Document::Value(json!({"metadata": {"annotations": {PUSHED: commit}}}));
        let (namespace, name) = (service.namespace(), service.name());
        let write = Write::new(&kind, namespace, name, Edit::Patch(patch));
        engine.write(&self.caller, write).await?;
        Ok(format!("{name} is looking at its branch"))
    }
}

pub async fn git(
    State(api): State<Api>,
    Path(place): Path<(String, String)>,
    request: Request,
) -> Result<Json<Value>, Problem> {
    let engine = &api.engine;
    let hook = Hook::find(engine, place, |hooks| &hooks.push)?;
    let (parts, body) = request.into_parts();
    let body = setpoint_api::read_body(&parts.headers, body, MAX_DELIVERY_BYTES).await?;
    let payload = forge::payload(&parts.headers, &body);
    // Of a form, GitHub signs all and Gitea only the payload.
    let is_signed = |bytes| signature::is_signed(&parts.headers, bytes, &hook.secret);
    if !is_signed(&body) && !is_signed(&payload) {
        return Err(refusal().into());
    }
    engine.throttle(&hook.caller)?;
    let delivery = forge::read(&parts.headers, &payload)?;
    let (siblings, mut done) = (hook.siblings(engine)?, Vec::new());
    for service in [&hook.service].into_iter().chain(&siblings) {
        done.extend(hook.tell(engine, service, &delivery).await?);
    }
    let result = match done.is_empty() {
        true => "nothing to do".into(),
        false => done.join("; "),
    };
    Ok(Json(json!({"result": result})))
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DeployQuery {
    #[serde(default)]
    key: String,
    r#ref: Option<String>,
}

pub async fn deploy(
    State(api): State<Api>,
    Path(place): Path<(String, String)>,
    Params(query): Params<DeployQuery>,
    headers: http::HeaderMap,
) -> Result<(StatusCode, Json<Value>), Problem> {
    let deploy = deploy_by_hook(&api.engine, place, &query.key, query.r#ref, &headers).await?;
    let answer = json!({"deploy": {"name": deploy.key.name()}});
    Ok((StatusCode::CREATED, Json(answer)))
}

/// Creates a Deploy of the Service at this namespace and name, if the key is its deploy hook's.
pub async fn deploy_by_hook(
    engine: &Arc<Engine>,
    place: (String, String),
    key: &str,
    commit: Option<String>,
    headers: &http::HeaderMap,
) -> Result<Arc<Entry>, Error> {
    let hook = Hook::find(engine, place, |hooks| &hooks.deploy)?;
    if !signature::is_same(key.as_bytes(), &hook.secret) {
        return Err(refusal());
    }
    engine.throttle(&hook.caller)?;
    let service = hook.service.name();
    let document = json!({
        "apiVersion": API_VERSION,
        "kind": "Deploy",
        "metadata": {"generateName": format!("{service}-")},
        "spec": {"service": service, "trigger": "hook", "commit": commit},
    });
    let kind = engine.catalog().kind(DEPLOYS)?.clone();
    let create = Edit::Create(Document::Value(document));
    let write = Write {
        idempotency_key: headers
            .get("idempotency-key")
            .and_then(|key| key.to_str().ok()),
        ..Write::new(&kind, hook.service.namespace(), "", create)
    };
    Ok(engine.write(&hook.caller, write).await?.entry)
}
