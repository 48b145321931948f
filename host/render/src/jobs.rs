//! One-off jobs and the runs of a cron job, which are both Jobs.

use std::sync::Arc;

use paas_kinds::CANCEL;
use serde::Deserialize;
use serde_json::{Value, json};
use setpoint_model::kinds::Verb;
use setpoint_store::Entry;

use crate::call::{Call, Sort, document};
use crate::listing::Listing;
use crate::reply::{Refusal, Reply, Result};
use crate::services::{plan, service_id};

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    OneOff,
    CronRun,
    PreDeploy,
    InitialHook,
}

impl Purpose {
    pub fn of(job: &Value) -> Self {
        match &job["spec"] {
            spec if spec["trigger"] == "preDeploy" => Self::PreDeploy,
            spec if spec["trigger"] == "afterFirstDeploy" => Self::InitialHook,
            spec if spec["command"].is_string() => Self::OneOff,
            _ => Self::CronRun,
        }
    }

    /// Render has other words for a cron run.
    pub fn status(self, job: &Value) -> &'static str {
        match (job["status"]["phase"].as_str(), self == Self::CronRun) {
            (Some("Running"), false) => "running",
            (Some("Succeeded"), false) => "succeeded",
            (Some("Succeeded"), true) => "successful",
            (Some("Failed"), false) => "failed",
            (Some("Failed"), true) => "unsuccessful",
            (Some("Canceled"), _) => "canceled",
            _ => "pending",
        }
    }
}

pub fn has_ended(job: &Value) -> bool {
    matches!(
        job["status"]["phase"].as_str(),
        Some("Succeeded" | "Failed" | "Canceled")
    )
}

fn show(service: &Entry, entry: &Entry) -> Value {
    let job = document(entry);
    json!({
        "id": Sort::JOB.id(entry),
        "serviceId": service_id(service),
        "startCommand": job["spec"]["command"].as_str().unwrap_or_default(),
        "planId": plan(&document(service)["spec"]["resources"]),
        "status": Purpose::OneOff.status(&job),
        "createdAt": entry.metadata().creation_timestamp,
        "startedAt": job["status"]["startedAt"],
        "finishedAt": job["status"]["finishedAt"],
        "message": job["status"]["message"],
        "exitCode": job["status"]["exitCode"],
    })
}

fn jobs_of(call: &Call, service: &Entry, purpose: Purpose) -> Vec<Arc<Entry>> {
    let mut jobs = call.engine().store().children(&service.key);
    jobs.retain(|child| {
        child.key.resource() == Sort::JOB.resource && Purpose::of(&document(child)) == purpose
    });
    jobs
}

pub async fn list(mut call: Call) -> Result {
    let listing = Listing::new(&mut call.query, Some("job"), &[("status", "/status")])?;
    let service = call.subject(Sort::SERVICE).await?;
    call.require(Verb::List, Sort::JOB.resource, service.key.namespace())?;
    let placed = |job: &Arc<Entry>| {
        let created = job.history.first().unwrap_or(&job.revision);
        let position = format!("{:020}", i64::MAX - created.0);
        (position, show(&service, job).into())
    };
    let jobs = jobs_of(&call, &service, Purpose::OneOff);
    let mut items = Vec::from_iter(jobs.iter().map(placed));
    items.sort_by(|one, other| one.0.cmp(&other.0));
    listing.of(items)
}

async fn named(call: &Call) -> Result<(Arc<Entry>, Arc<Entry>)> {
    let service = call.subject(Sort::SERVICE).await?;
    match call.find(Sort::JOB, &call.params[1]).await? {
        job if job.owner.as_ref() == Some(&service.key) => Ok((service, job)),
        _ => Err(Refusal::not_found(&call.params[1])),
    }
}

pub async fn get(call: Call) -> Result {
    let (service, job) = named(&call).await?;
    Reply::ok(show(&service, &job))
}

/// Answers once the planner has taken it in.
async fn start(call: &Call, service: &Entry, spec: Value) -> Result<Arc<Entry>> {
    if document(service)["spec"]["suspended"] == true {
        return Err(Refusal::conflict(
            "the service is suspended: resume it first",
        ));
    }
    let job = call.create_record(Sort::JOB, "Job", service, spec).await?;
    let taken = call.settled(&job.key, |job| job.flags.has_status).await;
    Ok(taken.unwrap_or(job))
}

pub async fn create(call: Call) -> Result {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields, rename_all = "camelCase")]
    struct Asked {
        start_command: String,
        #[serde(default)]
        plan_id: String,
    }
    let service = call.subject(Sort::SERVICE).await?;
    let (asked, spec): (Asked, _) = (call.json()?, document(&service)["spec"].take());
    if !asked.plan_id.is_empty() && asked.plan_id != plan(&spec["resources"]) {
        return Err(Refusal::invalid(
            "planId: a job has its service's plan, so leave this out",
        ));
    }
    if spec["type"] == "static" {
        return Err(Refusal::invalid("a static site runs no jobs"));
    }
    let job = start(&call, &service, json!({"command": asked.start_command})).await?;
    Reply::created(show(&service, &job))
}

async fn stop(call: &Call, job: &Entry) -> Result<Arc<Entry>> {
    let asked = call.edit(job, |draft| {
        draft.annotate(CANCEL, Some("true"));
        Ok(())
    });
    let asked = asked.await?;
    let ended = call.settled(&job.key, |job| has_ended(&document(job)));
    Ok(ended.await.unwrap_or(asked))
}

pub async fn cancel(call: Call) -> Result {
    let (service, job) = named(&call).await?;
    let now = document(&job);
    if has_ended(&now) && now["status"]["phase"] != "Canceled" {
        return Err(Refusal::conflict("the job has ended already"));
    }
    let stopped = stop(&call, &job).await?;
    Reply::ok(show(&service, &stopped))
}

/// Cancels the runs that have not ended, other than the one that this very request made before.
async fn stop_runs(call: &Call, verb: Verb) -> Result<Arc<Entry>> {
    let service = call.subject(Sort::SERVICE).await?;
    call.require(verb, Sort::JOB.resource, service.key.namespace())?;
    if document(&service)["spec"]["type"] != "cron" {
        return Err(Refusal::invalid("this service is not a cron job"));
    }
    let own = call.record_name(service.key.name());
    let mut runs = jobs_of(call, &service, Purpose::CronRun);
    runs.retain(|run| !has_ended(&document(run)) && run.key.name() != own);
    // One that waits would start as soon as the one before it ends.
    runs.sort_by_key(|run| document(run)["status"]["phase"] == "Running");
    for run in runs {
        stop(call, &run).await?;
    }
    Ok(service)
}

pub async fn run(call: Call) -> Result {
    let service = stop_runs(&call, Verb::Create).await?;
    let entry = start(&call, &service, json!({})).await?;
    let run = document(&entry);
    Reply::ok(json!({
        "id": Sort::JOB.id(&entry),
        "status": Purpose::CronRun.status(&run),
        "startedAt": run["status"]["startedAt"],
        "finishedAt": run["status"]["finishedAt"],
        "triggeredBy": crate::owners::user_id(call.caller.name()),
    }))
}

pub async fn cancel_run(call: Call) -> Result {
    stop_runs(&call, Verb::Update).await.map(|_| Reply::DELETED)
}
