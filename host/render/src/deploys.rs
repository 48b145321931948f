//! Deploys, with what is observed of them beside Render's status.

use std::sync::Arc;

use http::StatusCode;
use serde::Deserialize;
use serde_json::{Value, json};
use setpoint_model::kinds::Verb;
use setpoint_store::Entry;

use crate::Render;
use crate::call::{Call, Sort, document};
use crate::listing::Listing;
use crate::reply::{Refusal, Reply, Result, Shown};
use crate::services::service_id;

impl Render {
    pub(crate) fn show_deploy(&self, entry: &Entry) -> Shown {
        let deploy: Value = serde_json::from_slice(&self.engine.render(entry)).unwrap_or_default();
        let status = &deploy["status"];
        let service = entry
            .owner
            .as_ref()
            .and_then(|key| self.engine.store().get(key));
        let timings = status["timings"].as_array().map_or(&[][..], Vec::as_slice);
        let started = timings.iter().find(|timing| timing["phase"] != "Queued");
        let commit = status
            .get("commit")
            .map(|id| json!({"id": id, "message": status["subject"]}));
        let image = status["template"]["source"].get("image").map(|name| {
            let digest = status["image"]
                .as_str()
                .and_then(|pinned| pinned.split_once('@'));
            json!({"ref": name, "sha": digest.map(|(_, digest)| digest)})
        });
        Shown::from(json!({
            "id": Sort::DEPLOY.id(entry),
            "status": status_of(status),
            "trigger": trigger_of(&deploy["spec"]["trigger"]),
            "commit": commit,
            "image": image,
            "createdAt": status.get("createdAt").unwrap_or(&deploy["metadata"]["creationTimestamp"]),
            "updatedAt": entry.at,
            "startedAt": started.map(|timing| &timing["startedAt"]),
            "finishedAt": status["finishedAt"],
            "serviceId": service.map(|service| service_id(&service)),
            "message": status["message"],
            "conditions": status.get("conditions").unwrap_or(&json!([])),
            "observedAt": status["observedAt"],
            "resourceVersion": entry.revision,
        }))
    }

    /// Each with its number, the newest first. One that is not numbered yet is newer than all.
    pub(crate) fn deploys_of(&self, service: &Entry) -> Vec<(u64, Arc<Entry>)> {
        let children = self.engine.store().children(&service.key).into_iter();
        let deploys = children.filter(|child| child.key.resource() == Sort::DEPLOY.resource);
        let mut deploys =
            Vec::from_iter(deploys.map(|deploy| (number(&deploy).unwrap_or(u64::MAX), deploy)));
        deploys.sort_by_key(|(number, _)| std::cmp::Reverse(*number));
        deploys
    }
}

fn number(deploy: &Entry) -> Option<u64> {
    #[derive(Deserialize)]
    struct Numbered {
        status: Status,
    }
    #[derive(Deserialize)]
    struct Status {
        number: u64,
    }
    serde_json::from_slice(&deploy.body)
        .ok()
        .map(|deploy: Numbered| deploy.status.number)
}

pub fn status_of(status: &Value) -> &'static str {
    match status["phase"].as_str() {
        None => "created",
        Some("Queued") => "queued",
        Some("Building") => "build_in_progress",
        Some("PreDeploy") => "pre_deploy_in_progress",
        Some("Live") => "live",
        Some("Superseded") => "deactivated",
        Some("Canceled") => "canceled",
        Some("Failed") if status["reason"] == "PreDeployFailed" => "pre_deploy_failed",
        Some("Failed") if status["artifact"].is_null() => "build_failed",
        Some("Failed") => "update_failed",
        Some(_) => "update_in_progress",
    }
}

fn trigger_of(trigger: &Value) -> &'static str {
    match trigger.as_str().unwrap_or_default() {
        "api" => "api",
        "blueprint" => "blueprint_sync",
        "hook" => "deploy_hook",
        "branch" | "push" => "new_commit",
        "rollback" => "rollback",
        "resume" => "service_resumed",
        "update" | "secret" => "service_updated",
        "create" | "manual" | "restart" => "manual",
        _ => "other",
    }
}

pub async fn list(mut call: Call) -> Result {
    let listing = Listing::new(&mut call.query, Some("deploy"), &[("status", "/status")])?;
    let service = call.subject(Sort::SERVICE).await?;
    call.require(Verb::List, Sort::DEPLOY.resource, service.key.namespace())?;
    let deploys = call.door.deploys_of(&service);
    let position =
        |number: u64, deploy: &Entry| format!("{:020} {}", u64::MAX - number, deploy.key.name());
    listing.of(deploys
        .iter()
        .map(|(number, deploy)| (position(*number, deploy), call.door.show_deploy(deploy))))
}

/// The one that the path's last parameter names, which must be of the Service before it.
async fn named(call: &Call) -> Result<Arc<Entry>> {
    match &call.params[..] {
        [_, id] => of_service(call, &*call.subject(Sort::SERVICE).await?, id).await,
        _ => call.subject(Sort::DEPLOY).await,
    }
}

async fn of_service(call: &Call, service: &Entry, id: &str) -> Result<Arc<Entry>> {
    let deploy = Some(call.find(Sort::DEPLOY, id).await?);
    deploy
        .filter(|deploy| deploy.owner.as_ref() == Some(&service.key))
        .ok_or_else(|| Refusal::not_found(id))
}

pub async fn get(call: Call) -> Result {
    Reply::ok(call.door.show_deploy(&*named(&call).await?))
}

pub async fn cancel(call: Call) -> Result {
    let deploy = named(&call).await?;
    let canceled = call
        .door
        .paas
        .cancel_deploy(&call.caller, &deploy.key)
        .await?;
    Reply::ok(call.door.show_deploy(&canceled))
}

/// Answers once the planner has taken it in.
async fn start(call: &Call, service: &Entry, spec: Value) -> Result<Shown> {
    call.require(Verb::Create, Sort::DEPLOY.resource, service.key.namespace())?;
    if document(service)["spec"]["suspended"] == true {
        return Err(Refusal::conflict(
            "the service is suspended: resume it first",
        ));
    }
    let created = call
        .create_record(Sort::DEPLOY, "Deploy", service, spec)
        .await?;
    let deploy = call
        .settled(&created.key, |deploy| deploy.flags.has_status)
        .await
        .unwrap_or(created);
    match &document(&deploy)["status"] {
        status if status["reason"] == "Refused" => Err(Refusal::invalid(
            status["message"].as_str().unwrap_or_default(),
        )),
        _ => Ok(call.door.show_deploy(&deploy)),
    }
}

pub async fn create(call: Call) -> Result {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields, rename_all = "camelCase")]
    struct Asked {
        clear_cache: Option<Cache>,
        commit_id: Option<String>,
        image_url: Option<String>,
        deploy_mode: Option<Mode>,
    }
    #[derive(Deserialize, PartialEq)]
    #[serde(rename_all = "snake_case")]
    enum Cache {
        Clear,
        DoNotClear,
    }
    #[derive(Deserialize, PartialEq)]
    #[serde(rename_all = "snake_case")]
    enum Mode {
        DeployOnly,
        BuildAndDeploy,
    }
    let service = call.subject(Sort::SERVICE).await?;
    let asked: Asked = call.json()?;
    if let Some(image) = asked.image_url.filter(|image| !image.is_empty()) {
        call.edit(&service, |draft| {
            if draft.object["spec"]["source"]["image"].is_null() {
                return Err(Refusal::invalid(
                    "imageUrl is for a service that runs an image",
                ));
            }
            draft.patch(&json!({"source": {"image": image}}));
            draft.deploy_later();
            Ok(())
        })
        .await?;
    }
    let spec = json!({
        "trigger": "api",
        "commit": asked.commit_id.filter(|commit| !commit.is_empty()),
        "clearCache": asked.clear_cache == Some(Cache::Clear),
        "skipBuild": asked.deploy_mode == Some(Mode::DeployOnly),
    });
    Reply::created(start(&call, &service, spec).await?)
}

pub async fn roll_back(call: Call) -> Result {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields, rename_all = "camelCase")]
    struct Asked {
        deploy_id: String,
    }
    let service = call.subject(Sort::SERVICE).await?;
    call.require(Verb::Create, Sort::DEPLOY.resource, service.key.namespace())?;
    let target = of_service(&call, &service, &call.json::<Asked>()?.deploy_id).await?;
    let spec = json!({"trigger": "rollback", "rollbackTo": target.key.name()});
    Reply::created(start(&call, &service, spec).await?)
}

pub async fn restart(call: Call) -> Result {
    start(
        &call,
        &*call.subject(Sort::SERVICE).await?,
        json!({"trigger": "restart"}),
    )
    .await?;
    Ok(Reply::Empty(StatusCode::OK))
}
