//! Registry credentials. Each is a Secret with the keys that a pull needs, and annotations for what may be shown.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value, json};
use setpoint_model::kinds::MASK;
use setpoint_store::Entry;

use crate::call::{Call, Sort, document, name_of};
use crate::edit::Draft;
use crate::listing::Listing;
use crate::reply::{Refusal, Reply, Result};

const REGISTRY: &str = "render/registry";
const USERNAME: &str = "render/username";

/// Each with its host, where it has only one.
const REGISTRIES: [(&str, Option<&str>); 5] = [
    ("DOCKER", Some("docker.io")),
    ("GITHUB", Some("ghcr.io")),
    ("GITLAB", Some("registry.gitlab.com")),
    ("GOOGLE_ARTIFACT", None),
    ("AWS_ECR", None),
];

const FILTERS: &[(&str, &str)] = &[
    ("name", "/name"),
    ("username", "/username"),
    ("type", "/registry"),
];

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Asked {
    registry: Option<String>,
    name: Option<String>,
    username: Option<String>,
    auth_token: Option<String>,
    owner_id: Option<String>,
}

impl Asked {
    fn apply(&self, draft: &mut Draft) -> Result<()> {
        if let Some(name) = &self.name {
            draft.rename(name)?;
        }
        if let Some(given) = &self.registry {
            let found = REGISTRIES.iter().find(|(name, _)| name == given);
            let (_, host) = found.ok_or_else(|| {
                let names = REGISTRIES.map(|(name, _)| name).join(", ");
                Refusal::invalid(format!("registry must be one of {names}"))
            })?;
            let before = &draft.object["metadata"]["annotations"][REGISTRY];
            if before.as_str() != Some(given) {
                draft.annotate(REGISTRY, Some(given));
                draft.patch(&json!({"data": {"registry": host}}));
            }
        }
        if let Some(username) = self.username.as_ref().filter(|name| *name != MASK) {
            draft.annotate(USERNAME, Some(username));
            draft.patch(&json!({"data": {"username": username}}));
        }
        match self.auth_token.as_deref() {
            Some("") => return Err(Refusal::invalid("authToken must not be empty")),
            Some(token) => draft.patch(&json!({"data": {"password": token, "token": null}})),
            None => {}
        }
        Ok(())
    }
}

/// Of a Secret that was made natively, nothing but the name is known.
pub fn show(secret: &Entry) -> Value {
    let label = |key: &str| secret.metadata().annotations.get(key).map(String::as_str);
    let known = |given: &&str| REGISTRIES.iter().any(|(name, _)| name == given);
    json!({
        "id": Sort::CREDENTIAL.id(secret),
        "name": name_of(secret),
        "registry": label(REGISTRY).filter(known).unwrap_or(REGISTRIES[0].0),
        "username": label(USERNAME).unwrap_or(MASK),
        "createdAt": secret.metadata().creation_timestamp,
        "updatedAt": secret.at,
    })
}

/// A Service that pulls with the Secret.
fn user_of(call: &Call, secret: &Entry) -> Option<Arc<Entry>> {
    let services = Sort::SERVICE.all(call.engine().store(), secret.key.namespace());
    services.into_iter().find(|service| {
        service.json().contains("\"credentials\"")
            && named_by(&document(service)["spec"]) == secret.key.name()
    })
}

/// The name of the Secret that a Service's spec pulls with.
pub fn named_by(spec: &Value) -> &Value {
    match spec["source"]["image"].is_string() {
        true => &spec["source"]["credentials"],
        false => &spec["build"]["credentials"],
    }
}

fn is_credential(call: &Call, secret: &Entry) -> bool {
    secret.metadata().annotations.contains_key(REGISTRY)
        || secret.json().contains("\"username\"") && user_of(call, secret).is_some()
}

async fn named(call: &Call) -> Result<Arc<Entry>> {
    let secret = Some(call.subject(Sort::CREDENTIAL).await?);
    let credential = secret.filter(|secret| is_credential(call, secret));
    credential.ok_or_else(|| Refusal::not_found(&call.params[0]))
}

pub async fn list(mut call: Call) -> Result {
    let owners = call.query.list("ownerId");
    let listing = Listing::new(&mut call.query, None, FILTERS)?;
    let show = |secret: &Arc<Entry>| is_credential(&call, secret).then(|| show(secret).into());
    (listing.of_stored(&call, Sort::CREDENTIAL, &owners, show)).await
}

pub async fn get(call: Call) -> Result {
    Reply::ok(show(&*named(&call).await?))
}

pub async fn create(call: Call) -> Result {
    let asked: Asked = call.json()?;
    let Asked {
        registry: Some(_),
        name: Some(name),
        username: Some(_),
        auth_token: Some(_),
        owner_id: Some(owner),
    } = &asked
    else {
        return Err(Refusal::invalid(
            "registry, name, username, authToken and ownerId are required",
        ));
    };
    let own = format!("{}.registry", paas_kinds::render::slug(name));
    let key = Sort::CREDENTIAL.key(&call.namespace(owner).await?, &own);
    let mut draft = Draft::at(key, "Secret", name)?;
    asked.apply(&mut draft)?;
    Reply::ok(show(&*call.create(draft).await?))
}

pub async fn update(call: Call) -> Result {
    let (secret, asked): (_, Asked) = (named(&call).await?, call.json()?);
    if asked.owner_id.is_some() && asked.owner_id != call.door.owner_id(secret.key.namespace()) {
        return Err(Refusal::invalid("ownerId cannot be changed"));
    }
    let changed = call.edit(&secret, |draft| asked.apply(draft)).await?;
    Reply::ok(show(&changed))
}

pub async fn delete(call: Call) -> Result {
    let secret = named(&call).await?;
    match user_of(&call, &secret) {
        Some(service) => Err(Refusal::conflict(format!(
            "the service {:?} pulls with it: change that first",
            name_of(&service)
        ))),
        None => call.delete(&secret).await,
    }
}
