//! Log streams. A workspace's is a LogDrain; a service with its own setting has a label, which that one skips.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value, json};
use setpoint_engine::{Delete, Intent};
use setpoint_model::ObjectKey;
use setpoint_model::kinds::{LOG_DRAINS, SECRETS};
use setpoint_store::Entry;

use crate::call::{Call, Sort, document};
use crate::edit::Draft;
use crate::listing::Listing;
use crate::reply::{Refusal, Reply, Result};
use crate::rules::items;
use crate::services::{PREVIEW_OF, service_id};

const OVERRIDE: &str = "render/log-stream";
/// What Render's endpoints speak.
const SCHEME: &str = "syslog+tls://";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Asked {
    #[serde(default)]
    endpoint: String,
    token: Option<String>,
    #[serde(alias = "preview")]
    setting: Setting,
}

#[derive(Clone, Copy, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Setting {
    Send,
    Drop,
}

fn drain_key(namespace: &str, service: Option<&str>) -> ObjectKey {
    let name = service.map_or("log-stream".into(), |name| format!("{name}.log-stream"));
    ObjectKey::new(LOG_DRAINS, namespace, &name)
}

fn drain_of(service: &Entry) -> ObjectKey {
    drain_key(service.key.namespace(), Some(service.key.name()))
}

fn endpoint(drain: &Entry) -> Option<String> {
    let url = document(drain)["spec"]["url"].as_str()?.to_owned();
    Some(url.strip_prefix(SCHEME).unwrap_or(&url).into())
}

impl Asked {
    /// The drain, with the Secret of its token among its other writes. What is absent stays.
    fn draft(&self, call: &Call, key: ObjectKey) -> Result<Draft> {
        let mut drain = call.draft(key.clone(), "LogDrain")?;
        match self.endpoint.as_str() {
            "" if drain.stored.is_none() => return Err(Refusal::invalid("endpoint is required")),
            "" => {}
            url if url.contains("://") => drain.patch(&json!({"url": url})),
            place => drain.patch(&json!({"url": format!("{SCHEME}{place}")})),
        }
        match self.token.as_deref() {
            None => {}
            Some("") => drain.patch(&json!({"tokenRef": null})),
            Some(token) => {
                let secret = ObjectKey::new(SECRETS, key.namespace(), key.name());
                let mut secret = call.draft(secret, "Secret")?;
                secret.belong_to(&drain)?;
                secret.patch(&json!({"data": {"token": token}}));
                drain.patch(&json!({"tokenRef": {"name": key.name(), "key": "token"}}));
                drain.others.push(secret.intent());
            }
        }
        Ok(drain)
    }
}

async fn owners_drain(call: &Call) -> Result<ObjectKey> {
    Ok(drain_key(&call.namespace(&call.params[0]).await?, None))
}

fn show_owners(call: &Call, drain: &Entry) -> Result {
    let skipped = items(&document(drain)["spec"]["skipLabels"]);
    let preview = match skipped.contains(&json!(PREVIEW_OF)) {
        true => "drop",
        false => "send",
    };
    Reply::ok(json!({"ownerId": call.params[0], "endpoint": endpoint(drain), "preview": preview}))
}

pub async fn get_owners(call: Call) -> Result {
    let key = owners_drain(&call).await?;
    show_owners(&call, &*call.engine().get(&call.caller, &key)?)
}

pub async fn put_owners(call: Call) -> Result {
    let (key, asked): (_, Asked) = (owners_drain(&call).await?, call.json()?);
    let drain = call.commit_afresh(|| {
        let mut drain = asked.draft(&call, key.clone())?;
        let previews = (asked.setting == Setting::Drop).then_some(PREVIEW_OF);
        let skipped = Vec::from_iter([OVERRIDE].into_iter().chain(previews));
        drain.patch(&json!({"skipLabels": skipped}));
        Ok(drain)
    });
    let drain = drain.await?;
    show_owners(&call, &drain)
}

pub async fn delete_owners(call: Call) -> Result {
    let key = owners_drain(&call).await?;
    let drain = call.engine().get(&call.caller, &key)?;
    let reply = call.delete(&drain).await?;
    call.settled(&key, |drain| !drain.flags.deleting).await;
    Ok(reply)
}

fn show(call: &Call, service: &Entry) -> Option<Value> {
    let is_sent = service.metadata().labels.get(OVERRIDE)? == "send";
    let drain = call.engine().get(&call.caller, &drain_of(service)).ok();
    Some(json!({
        "resourceId": service_id(service),
        "setting": if is_sent { "send" } else { "drop" },
        "endpoint": drain.as_deref().and_then(endpoint),
    }))
}

pub async fn list(mut call: Call) -> Result {
    let owners = call.query.list("ownerId");
    let filters = [("resourceId", "/resourceId"), ("setting", "/setting")];
    let listing = Listing::new(&mut call.query, None, &filters)?;
    let show = |service: &Arc<Entry>| show(&call, service).map(Into::into);
    listing.of_stored(&call, Sort::SERVICE, &owners, show).await
}

fn reply(call: &Call, service: &Entry) -> Result {
    let missing = || Refusal::not_found(&format!("a log stream of {}", call.params[0]));
    Reply::ok(show(call, service).ok_or_else(missing)?)
}

pub async fn get(call: Call) -> Result {
    reply(&call, &*call.subject(Sort::SERVICE).await?)
}

/// With nothing asked, the workspace's stream has the service again.
async fn set(call: &Call, service: &Entry, asked: Option<Asked>) -> Result<Arc<Entry>> {
    let key = drain_of(service);
    let changed = call.edit(service, |draft| {
        let setting = asked.as_ref().map(|asked| match asked.setting {
            Setting::Send => "send",
            Setting::Drop => "drop",
        });
        let label = json!({"metadata": {"labels": {OVERRIDE: setting}}});
        json_patch::merge(&mut draft.object, &label);
        match asked.as_ref().filter(|it| it.setting == Setting::Send) {
            Some(asked) => {
                let mut drain = asked.draft(call, key.clone())?;
                drain.belong_to(draft)?;
                drain.patch(&json!({"services": [service.key.name()]}));
                let secret = std::mem::take(&mut drain.others);
                draft.others.push(drain.intent());
                draft.others.extend(secret);
            }
            None => {
                let stored = call.engine().store().get(&key);
                let delete = |_| Intent::Delete(key.clone(), Delete::default());
                draft.others.extend(stored.map(delete));
            }
        }
        Ok(())
    });
    let changed = changed.await?;
    call.settled(&key, |drain| !drain.flags.deleting).await;
    Ok(changed)
}

pub async fn put(call: Call) -> Result {
    let (service, asked): (_, Asked) = (call.subject(Sort::SERVICE).await?, call.json()?);
    if asked.setting == Setting::Drop && !asked.endpoint.is_empty() {
        return Err(Refusal::invalid("endpoint is for the setting send"));
    }
    let changed = set(&call, &service, Some(asked)).await?;
    reply(&call, &changed)
}

pub async fn delete(call: Call) -> Result {
    let service = call.subject(Sort::SERVICE).await?;
    set(&call, &service, None).await.map(|_| Reply::DELETED)
}
