//! Webhooks. Each is a native one of the format `render`, which owns the Secret of its key.

use std::sync::Arc;

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use serde::Deserialize;
use serde_json::{Value, json};
use setpoint_model::ObjectKey;
use setpoint_model::kinds::{MASK, SECRETS};
use setpoint_store::Entry;
use setpoint_webhooks::Attempts;

use crate::call::{Call, Sort, document, name_of};
use crate::edit::Draft;
use crate::events::RESOURCES;
use crate::listing::Listing;
use crate::reply::{Refusal, Reply, Result, Shown};
use crate::rules::{item_id, items};

/// The types that a filter may name. Those of what Setpoint lacks never come.
const TYPES: &str = include_str!("events/types.txt");

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Asked {
    owner_id: Option<String>,
    name: Option<String>,
    url: Option<String>,
    enabled: Option<bool>,
    event_filter: Option<Vec<String>>,
}

impl Asked {
    fn apply(&self, draft: &mut Draft) -> Result<()> {
        if let Some(name) = &self.name {
            draft.rename(name)?;
        }
        if let Some(url) = &self.url {
            draft.patch(&json!({"url": url}));
        }
        if let Some(enabled) = self.enabled {
            draft.patch(&json!({"paused": !enabled}));
        }
        if let Some(types) = &self.event_filter {
            if let Some(unknown) = types
                .iter()
                .find(|it| !TYPES.lines().any(|known| known == *it))
            {
                return Err(Refusal::invalid(format!(
                    "eventFilter: there is no event type {unknown:?}"
                )));
            }
            draft.patch(&json!({"match": {"types": types}}));
        }
        Ok(())
    }
}

/// A Webhook of the native format is not one of Render's.
fn is_renders(webhook: &Entry) -> bool {
    document(webhook)["spec"]["format"] == "render"
}

async fn named(call: &Call) -> Result<Arc<Entry>> {
    let webhook = Some(call.subject(Sort::WEBHOOK).await?).filter(|it| is_renders(it));
    webhook.ok_or_else(|| Refusal::not_found(&call.params[0]))
}

/// With its key masked.
fn show(webhook: &Entry) -> Value {
    let spec = document(webhook)["spec"].take();
    json!({
        "id": Sort::WEBHOOK.id(webhook),
        "name": name_of(webhook),
        "url": spec["url"],
        "secret": MASK,
        "enabled": spec["paused"] != true,
        "eventFilter": items(&spec["match"]["types"]),
    })
}

async fn show_with_key(call: &Call, webhook: &Entry) -> Result<Value> {
    let named = document(webhook)["spec"]["secretRef"].take();
    let [name, key] = ["name", "key"].map(|field| named[field].as_str().unwrap_or_default());
    let secrets = [ObjectKey::new(SECRETS, webhook.key.namespace(), name)];
    let opened = Box::pin(call.engine().reveal(&call.caller, &secrets)).await?;
    let mut shown = show(webhook);
    if let Some(value) = opened.values().find_map(|values| values.get(key)) {
        shown["secret"] = json!(value);
    }
    Ok(shown)
}

pub async fn list(mut call: Call) -> Result {
    let owners = call.query.list("ownerId");
    let listing = Listing::new(&mut call.query, Some("webhook"), &[])?;
    let show = |webhook: &Arc<Entry>| is_renders(webhook).then(|| show(webhook).into());
    let Reply::Json(_, page) = listing
        .of_stored(&call, Sort::WEBHOOK, &owners, show)
        .await?
    else {
        unreachable!("a listing is JSON");
    };
    // Only the keys of those on the page are revealed.
    let mut page = items(&Shown(page).value());
    for item in &mut page {
        let id = item["webhook"]["id"].as_str().unwrap_or_default();
        if let Ok(webhook) = call.find(Sort::WEBHOOK, id).await {
            item["webhook"] = show_with_key(&call, &webhook).await?;
        }
    }
    Reply::ok(json!(page))
}

pub async fn get(call: Call) -> Result {
    Reply::ok(show_with_key(&call, &*named(&call).await?).await?)
}

pub async fn create(call: Call) -> Result {
    let asked: Asked = call.json()?;
    let (Some(owner), Some(name), Some(_)) = (&asked.owner_id, &asked.name, &asked.url) else {
        return Err(Refusal::invalid("ownerId, name and url are required"));
    };
    let namespace = call.namespace(owner).await?;
    let mut draft = Draft::new(Sort::WEBHOOK, "Webhook", &namespace, name)?;
    let own = format!("{}.webhook", draft.key.name());
    draft.patch(&json!({
        "format": "render",
        "secretRef": {"name": own, "key": "key"},
        "match": {"resources": RESOURCES},
    }));
    asked.apply(&mut draft)?;
    let key = ObjectKey::new(SECRETS, &namespace, &own);
    // That of a namesake which was just deleted may still be going.
    let is_free = |_: &Entry| call.engine().store().get(&draft.key).is_some();
    call.settled(&key, |secret| secret.owner.is_none() || is_free(secret))
        .await;
    let mut secret = Draft::at(key, "Secret", &own)?;
    secret.belong_to(&draft)?;
    let value = format!("whsec_{}", BASE64_STANDARD.encode(crate::values::random()?));
    secret.patch(&json!({"data": {"key": value}}));
    draft.others.push(secret.intent());
    let webhook = call.create(draft).await?;
    Reply::created(show_with_key(&call, &webhook).await?)
}

pub async fn update(call: Call) -> Result {
    let (webhook, asked): (_, Asked) = (named(&call).await?, call.json()?);
    if asked.owner_id.is_some() {
        return Err(Refusal::invalid("ownerId cannot be changed"));
    }
    let changed = call.edit(&webhook, |draft| asked.apply(draft)).await?;
    Reply::ok(show_with_key(&call, &changed).await?)
}

pub async fn delete(call: Call) -> Result {
    call.delete(&*named(&call).await?).await
}

pub async fn attempts(mut call: Call) -> Result {
    let listing = Listing::new(&mut call.query, Some("webhookEvent"), &[])?;
    let webhook = named(&call).await?;
    let attempts = Attempts::of(&webhook.object()).0.into_iter();
    listing.of(attempts.map(|attempt| {
        let position = format!("{:020}", i128::from(i64::MAX) - attempt.at.as_nanosecond());
        let shown = json!({
            "id": item_id("whe", &webhook, &json!(position)),
            "eventId": attempt.id,
            "eventType": attempt.r#type,
            "sentAt": attempt.at,
            "statusCode": attempt.status,
            "error": attempt.error,
        });
        (position, shown.into())
    }))
}
