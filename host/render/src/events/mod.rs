//! Service events. None is stored: each is read from a change in the log, and its id holds that revision.

pub mod audit;
mod meaning;

use std::sync::Arc;

use futures::future::BoxFuture;
use jiff::Timestamp;
use paas_kinds::render;
use paas_kinds::render::instance_id;
use serde::Deserialize;
use serde_json::{Value, json};
use setpoint_engine::{Engine, Error};
use setpoint_model::kinds::Verb;
use setpoint_model::{ObjectKey, Revision};
use setpoint_store::{Entry, Span, Store, Transition};
use setpoint_webhooks::Message;

use self::meaning::{Change, Meaning};
use crate::call::{Call, Sort, document, name_of};
use crate::jobs::Purpose;
use crate::listing::Listing;
use crate::reply::{Refusal, Reply, Result};
use crate::services::{gigabytes, service_id};

/// Those whose changes can be events.
pub const RESOURCES: [&str; 6] = [
    "services",
    "deploys",
    "jobs",
    "disks",
    "instances",
    "scalers",
];
const BATCH: u32 = 256;
/// Of an id's 100 bits, those after the revision: the event's place in its change, and part of the object's uid.
const TAIL_BITS: u32 = 44;

struct Event {
    id: String,
    at: Timestamp,
    /// Of the object that changed.
    key: ObjectKey,
    service: Arc<Entry>,
    r#type: &'static str,
    details: Value,
}

impl Event {
    /// Render has these only in a service's list.
    fn is_only_listed(&self) -> bool {
        self.r#type.starts_with("suspender_") || self.r#type.starts_with("initial_deploy_hook_")
    }

    fn show(&self) -> Value {
        json!({
            "id": self.id,
            "timestamp": self.at,
            "serviceId": service_id(&self.service),
            "type": self.r#type,
            "details": self.details,
        })
    }
}

/// The object that had this key at a revision.
async fn as_of(store: &Store, key: &ObjectKey, at: &Entry) -> Result<Option<Arc<Entry>>, Error> {
    let is_older = |now: &Arc<Entry>| {
        let created = now.metadata().creation_timestamp;
        created.is_some_and(|created| created <= at.at)
    };
    Ok(match store.get(key).filter(is_older) {
        None => store.nearest(key, at.revision).await?.map(Arc::new),
        present => present,
    })
}

async fn of_mount(
    store: &Store,
    service: &Entry,
    change: Change<'_>,
) -> Result<Vec<Meaning>, Error> {
    let [before, after] = [change.was, change.now].map(|it| it["spec"]["disk"]["name"].as_str());
    let mut found = Vec::new();
    for (name, r#type) in [(before, "disk_deleted"), (after, "disk_created")] {
        let Some(name) = name.filter(|_| before != after) else {
            continue;
        };
        let key = Sort::DISK.key(service.key.namespace(), name);
        if let Some(disk) = store.nearest(&key, service.revision).await? {
            let size = gigabytes(&document(&disk)["spec"]["size"]);
            let size = size.filter(|_| r#type == "disk_created");
            found.push((
                r#type,
                json!({"diskId": Sort::DISK.id(&disk), "sizeGB": size}),
            ));
        }
    }
    Ok(found)
}

/// In the order in which they happened.
async fn events_at(store: &Store, revision: Revision) -> Result<Vec<Event>, Error> {
    let Some(Transition {
        before,
        after,
        audit,
    }) = store.transition(revision).await?
    else {
        return Ok(Vec::new());
    };
    let entry = Arc::new(after);
    if !RESOURCES.contains(&entry.key.resource()) || entry.flags.deleting || entry.flags.gone {
        return Ok(Vec::new());
    }
    let (was, now) = (
        before.as_ref().map(document).unwrap_or_default(),
        document(&entry),
    );
    let change = Change {
        was: &was,
        now: &now,
    };
    let named = now["spec"]["service"].as_str();
    let named = named.map(|name| Sort::SERVICE.key(entry.key.namespace(), name));
    let service = match (entry.key.resource(), entry.owner.clone().or(named)) {
        ("services", _) => Some(entry.clone()),
        ("disks", _) => crate::disks::user_of(store, &entry),
        (_, Some(key)) => as_of(store, &key, &entry).await?,
        _ => None,
    };
    let Some(service) = service else {
        return Ok(Vec::new());
    };
    let meanings = match entry.key.resource() {
        "services" => [
            meaning::of_service(change),
            of_mount(store, &entry, change).await?,
        ]
        .concat(),
        "deploys" => {
            let audit: Value = serde_json::from_str(&audit).unwrap_or_default();
            meaning::of_deploy(change, audit["user"].as_str().map(crate::owners::user_id))
        }
        "jobs" => {
            let mut deploy = None;
            if let Some(name) = now["status"]["deploy"].as_str()
                && Purpose::of(&now) == Purpose::InitialHook
            {
                deploy = as_of(
                    store,
                    &Sort::DEPLOY.key(entry.key.namespace(), name),
                    &entry,
                )
                .await?;
            }
            meaning::of_job(change, deploy.map(|deploy| Sort::DEPLOY.id(&deploy)))
        }
        "scalers" => meaning::of_scaler(change),
        "instances" => {
            meaning::of_instance(change, instance_id(&service_id(&service), entry.key.name()))
        }
        _ => {
            let [from, to] = [&was, &now].map(|disk| gigabytes(&disk["spec"]["size"]));
            let details =
                json!({"diskId": Sort::DISK.id(&entry), "fromSizeGB": from, "toSizeGB": to});
            Vec::from_iter((from.is_some() && from != to).then_some(("disk_updated", details)))
        }
    };
    let event = |(place, (r#type, details)): (usize, Meaning)| Event {
        id: render::id(
            "evt",
            &format!("{:014x}{place:02x}{}", revision.0, entry.metadata().uid),
        ),
        at: entry.at,
        key: entry.key.clone(),
        service: service.clone(),
        r#type,
        details,
    };
    Ok(meanings.into_iter().enumerate().map(event).collect())
}

fn revision_of(id: &str) -> Option<Revision> {
    let bits = u128::from_str_radix(id.strip_prefix("evt-")?, 32).ok()?;
    Some(Revision((bits >> TAIL_BITS).try_into().ok()?))
}

fn may_see(call: &Call, event: &Event) -> bool {
    call.may(Verb::List, event.key.resource(), event.key.namespace())
}

pub async fn get(call: Call) -> Result {
    let id = &call.params[0];
    let revision = revision_of(id).ok_or_else(|| Refusal::not_found(id))?;
    let mut events = events_at(call.engine().store(), revision)
        .await?
        .into_iter();
    let found = events.find(|it| it.id == *id && !it.is_only_listed() && may_see(&call, it));
    Reply::ok(found.ok_or_else(|| Refusal::not_found(id))?.show())
}

/// The newest first.
pub async fn list(mut call: Call) -> Result {
    let (since, until) = call.query.period()?;
    let mut listing = Listing::new(&mut call.query, Some("event"), &[("type", "/type")])?;
    let service = call.subject(Sort::SERVICE).await?;
    let (store, after) = (call.engine().store(), listing.after.clone());
    let last = after
        .as_deref()
        .map(|id| revision_of(id).ok_or_else(crate::listing::bad_cursor));
    let mut span = Span {
        from: last.transpose()?.map(Revision::next),
        since: since.max(service.metadata().creation_timestamp.unwrap_or(since)),
        until,
        limit: BATCH,
    };
    let disk = document(&service)["spec"]["disk"]["name"].take();
    let disk = disk
        .as_str()
        .map(|name| Sort::DISK.key(service.key.namespace(), name));
    loop {
        let revisions = store.family(&service.key, disk.as_ref(), span).await;
        let revisions = revisions.map_err(Error::from)?;
        for revision in &revisions {
            for event in events_at(store, *revision).await?.iter().rev() {
                if event.service.metadata().uid == service.metadata().uid
                    && after.as_ref().is_none_or(|after| event.id < *after)
                    && may_see(&call, event)
                {
                    listing.offer(&event.id, &event.show().into());
                }
            }
            if listing.is_full() {
                return listing.reply();
            }
        }
        match revisions.get(BATCH as usize - 1) {
            Some(last) => span.from = Some(*last),
            None => return listing.reply(),
        }
    }
}

/// What a Webhook of the format `render` sends for a native event.
pub fn messages<'a>(
    engine: &'a Engine,
    event: &'a Value,
) -> BoxFuture<'a, Result<Vec<Message>, Error>> {
    Box::pin(async move {
        let revision = Revision::deserialize(&event["revision"]).ok();
        let is_of_interest = RESOURCES
            .iter()
            .any(|resource| event["resource"] == *resource);
        let Some(revision) = revision.filter(|_| is_of_interest) else {
            return Ok(Vec::new());
        };
        let mut events = events_at(engine.store(), revision).await?;
        events.retain(|event| !event.is_only_listed());
        let message = |event: Event| {
            let fields = ["deployStatus", "buildStatus", "preDeployStatus", "status"];
            let status = fields
                .iter()
                .find_map(|field| event.details[field].as_str());
            let status = status.map(|status| match status {
                "successful" => "succeeded",
                "unsuccessful" => "failed",
                same => same,
            });
            let data = json!({"id": event.id, "serviceId": service_id(&event.service), "serviceName": name_of(&event.service), "status": status});
            let mut body = json!({"type": event.r#type, "timestamp": event.at, "data": data});
            crate::reply::drop_nulls(&mut body);
            Message { id: event.id, body }
        };
        Ok(events.into_iter().map(message).collect())
    })
}
