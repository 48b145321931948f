//! A workspace's audit log: those of its native events that Render has a name for.

use jiff::Timestamp;
use paas_kinds::render;
use serde_json::{Value, json};
use setpoint_engine::Error;
use setpoint_model::kinds::Verb;
use setpoint_store::{Event, Span, Transition};

use crate::call::{Call, document};
use crate::listing::{Listing, bad_cursor};
use crate::reply::Result;
use crate::services::service_id;

const BATCH: u32 = 256;

/// A resource and an action, with Render's name for them.
const NAMES: &[(&str, &str, &str)] = &[
    ("services", "created", "CreateServerEvent"),
    ("services", "deleted", "DeleteServerEvent"),
    ("disks", "created", "CreateServerDiskEvent"),
    ("disks", "deleted", "DeleteServerDiskEvent"),
    ("envgroups", "deleted", "DeleteEnvGroupEvent"),
    ("projects", "created", "CreateProjectEvent"),
    ("projects", "deleted", "DeleteProjectEvent"),
    ("environments", "created", "CreateEnvironmentEvent"),
    ("environments", "deleted", "DeleteEnvironmentEvent"),
    ("webhooks", "created", "CreateWebhookEvent"),
    ("webhooks", "updated", "UpdateWebhookEvent"),
    ("webhooks", "deleted", "DeleteWebhookEvent"),
    ("execs", "created", "StartShellEvent"),
    ("execs", "deleted", "EndShellEvent"),
    ("secrets", "revealed", "ViewEnvVarValuesEvent"),
    ("blueprints", "created", "ApplyBlueprintEvent"),
    ("blueprints", "updated", "ApplyBlueprintEvent"),
];

/// What only the content of a change tells.
fn name_of_change(action: &str, was: &Value, now: &Value) -> Option<&'static str> {
    let differs = |field: &str| was["spec"][field] != now["spec"][field];
    let notes = [was, now].map(|it| &it["metadata"]["annotations"]);
    let is_cron = now["spec"]["type"] == "cron";
    Some(match action {
        "created" if is_cron => "CreateCronJobEvent",
        "deleted" if is_cron => "DeleteCronJobEvent",
        "created" | "deleted" => return None,
        _ if differs("suspended") && now["spec"]["suspended"] == true => "SuspendServiceEvent",
        _ if was["spec"]["suspended"] == true && differs("suspended") => "ResumeServiceEvent",
        _ if differs("env") || differs("secretFiles") => "UpdateEnvVarsEvent",
        _ if notes[0][render::ENVIRONMENT] != notes[1][render::ENVIRONMENT] => {
            "MoveEnvironmentResourceEvent"
        }
        _ if notes[0][render::NAME] != notes[1][render::NAME] && now["kind"] == "Service" => {
            "UpdateServiceNameEvent"
        }
        _ => return None,
    })
}

async fn show(call: &Call, event: &Event) -> Result<Option<Value>, Error> {
    let (resource, namespace) = (event.key.resource(), event.key.namespace());
    if !NAMES.iter().any(|it| it.0 == resource) || !call.may(Verb::List, resource, namespace) {
        return Ok(None);
    }
    let audit: Value = serde_json::from_str(&event.audit).unwrap_or_default();
    let [user, action] = ["user", "action"].map(|field| audit[field].as_str().unwrap_or_default());
    let change = call.engine().store().transition(event.revision).await?;
    let before = change.as_ref().and_then(|change| change.before.as_ref());
    // A deletion that takes time is told once, with whoever asked for it.
    if before.is_some_and(|before| before.flags.deleting) {
        return Ok(None);
    }
    let action = if action == "deleting" {
        "deleted"
    } else {
        action
    };
    let of_content = |Transition { after, .. }: &Transition| {
        let was = before.map(document).unwrap_or_default();
        name_of_change(action, &was, &document(after))
    };
    let has_values = matches!(resource, "services" | "envgroups");
    let plain = NAMES.iter().find(|it| (it.0, it.1) == (resource, action));
    let name = change.as_ref().filter(|_| has_values).and_then(of_content);
    let service = change.as_ref().filter(|_| resource == "services");
    let actor = match user.split_once(':') {
        Some(("token" | "hook", _)) => "rest_api",
        Some(("oidc", _)) => "user",
        _ => "system",
    };
    Ok(name.or(plain.map(|it| it.2)).map(|name| {
        json!({
            "id": render::id("aud", &format!("{:025x}", event.revision.0)),
            "timestamp": event.at,
            "event": name,
            "status": "success",
            "actor": {"type": actor, "id": crate::owners::user_id(user)},
            "metadata": {
                "user": user,
                "kind": audit["kind"],
                "name": event.key.name(),
                "service": service.map(|change| service_id(&change.after)),
            },
        })
    }))
}

pub async fn list(mut call: Call) -> Result {
    let since = call
        .query
        .one("startTime")?
        .unwrap_or(Timestamp::UNIX_EPOCH);
    let until = call.query.one("endTime")?.unwrap_or(Timestamp::MAX);
    let is_forward = call.query.is_forward()?;
    let mut listing = Listing::new(&mut call.query, Some("auditLog"), &[])?;
    let namespace = call.namespace(&call.params[0]).await?;
    let from = listing.after.as_deref().map(str::parse).transpose();
    let mut span = Span {
        from: from.map_err(|_| bad_cursor())?,
        since,
        until,
        limit: BATCH,
    };
    loop {
        let events = call.engine().store().acts(&namespace, is_forward, span);
        let events = events.await.map_err(Error::from)?;
        for event in &events {
            if let Some(shown) = show(&call, event).await? {
                listing.offer(&event.revision.to_string(), &shown.into());
            }
            if listing.is_full() {
                return listing.reply();
            }
        }
        match events.get(BATCH as usize - 1) {
            Some(last) => span.from = Some(last.revision),
            None => return listing.reply(),
        }
    }
}
