//! What a change of an object means in Render's words. Nothing here reads the store.

use paas_kinds::render;
use serde_json::{Value, json};

use crate::jobs::{Purpose, has_ended};
use crate::services::{plan, show_autoscaling};

/// A type of event, and its details.
pub type Meaning = (&'static str, Value);

/// An object before and after a change. Before a create it is null.
#[derive(Clone, Copy)]
pub struct Change<'a> {
    pub was: &'a Value,
    pub now: &'a Value,
}

impl<'a> Change<'a> {
    fn at(self, pointer: &str) -> Self {
        let find = |whole: &'a Value| whole.pointer(pointer).unwrap_or(&Value::Null);
        Self {
            was: find(self.was),
            now: find(self.now),
        }
    }

    fn makes(self, holds: impl Fn(&Value) -> bool) -> bool {
        !holds(self.was) && holds(self.now)
    }

    fn id(self, prefix: &str) -> String {
        let uid = self.now["metadata"]["uid"].as_str();
        render::id(prefix, uid.unwrap_or_default())
    }
}

fn only(all: impl IntoIterator<Item = (bool, &'static str, Value)>) -> Vec<Meaning> {
    let held = all.into_iter().filter(|(holds, ..)| *holds);
    held.map(|(_, name, details)| (name, details)).collect()
}

fn ready(object: &Value) -> &Value {
    let mut conditions = object["status"]["conditions"]
        .as_array()
        .into_iter()
        .flatten();
    (conditions.find(|condition| condition["type"] == "Ready")).unwrap_or(&Value::Null)
}

fn instances(count: Change) -> (bool, &'static str, Value) {
    let details = json!({"fromInstances": count.was, "toInstances": count.now});
    let is_changed = count.was.is_u64() && count.now.is_u64() && count.was != count.now;
    (is_changed, "instance_count_changed", details)
}

pub fn of_service(service: Change) -> Vec<Meaning> {
    if service.was.is_null() {
        return Vec::new();
    }
    let (suspended, scaling) = (
        service.at("/spec/suspended"),
        service.at("/spec/autoscaling"),
    );
    let suspends = suspended.makes(|it| *it == true);
    let resumes = suspended.makes(|it| *it != true);
    let resources = service.at("/spec/resources");
    let (from, to) = (plan(resources.was), plan(resources.now));
    let configs = json!({"fromConfig": show_autoscaling(scaling.was), "toConfig": show_autoscaling(scaling.now)});
    only([
        (suspends, "suspender_added", json!({"actor": "User"})),
        (suspends, "service_suspended", json!({})),
        (resumes, "suspender_removed", json!({"actor": "User"})),
        (resumes, "service_resumed", json!({})),
        (from != to, "plan_changed", json!({"from": from, "to": to})),
        (
            scaling.was != scaling.now,
            "autoscaling_config_changed",
            configs,
        ),
        instances(service.at("/spec/replicas")),
    ])
}

pub fn of_scaler(scaler: Change) -> Vec<Meaning> {
    let mut count = scaler.at("/status/replicas");
    if count.was.as_u64().unwrap_or_default() == 0 {
        count.was = &scaler.now["spec"]["from"];
    }
    let (is_changed, _, details) = instances(count);
    only([(
        is_changed && *count.now != 0,
        "autoscaling_started",
        details,
    )])
}

pub fn of_instance(instance: Change, id: String) -> Vec<Meaning> {
    let exits = instance.at("/status/exits");
    let [before, after] = [exits.was, exits.now].map(|it| it.as_u64().unwrap_or_default());
    let is_ready = |it: &Value| ready(it)["status"] == "True";
    let is_back = is_ready(instance.now) && (!is_ready(instance.was) || after > before);
    let reason = json!({"evicted": false, "message": ready(instance.now)["message"]});
    only([
        (
            after > before,
            "server_failed",
            json!({"instanceID": id, "reason": reason}),
        ),
        (after > 0 && is_back, "server_available", json!({})),
    ])
}

pub fn of_job(job: Change, deploy_id: Option<String>) -> Vec<Meaning> {
    let (purpose, id) = (Purpose::of(job.now), job.id("job"));
    let starts = job.at("/status/startedAt").makes(Value::is_string);
    let (ends, status) = (job.makes(has_ended), purpose.status(job.now));
    let reason = (job.now["status"]["phase"] == "Failed")
        .then(|| json!({"evicted": false, "nonZeroExit": job.now["status"]["exitCode"]}));
    match purpose {
        Purpose::PreDeploy => Vec::new(),
        Purpose::InitialHook => only([
            (
                starts,
                "initial_deploy_hook_started",
                json!({"deployId": deploy_id}),
            ),
            (
                ends,
                "initial_deploy_hook_ended",
                json!({"deployId": deploy_id.unwrap_or_default(), "status": status}),
            ),
        ]),
        Purpose::OneOff => only([(
            ends,
            "job_run_ended",
            json!({"jobId": id, "status": status, "reason": reason}),
        )]),
        Purpose::CronRun => only([
            (starts, "cron_job_run_started", json!({"cronJobRunId": id})),
            (
                ends,
                "cron_job_run_ended",
                json!({"cronJobRunId": id, "status": status, "reason": reason}),
            ),
        ]),
    }
}

fn has_entered(status: &Value, phase: &str) -> bool {
    let mut timings = status["timings"].as_array().into_iter().flatten();
    status["phase"] == phase || timings.any(|timing| timing["phase"] == phase)
}

/// Render's word and its older number for how a step, or the whole, ended.
fn outcome(status: &Value, has_passed: bool) -> (&'static str, u8, Value) {
    match status["phase"].as_str() {
        Some("Failed") if !has_passed => {
            let failure = json!({"evicted": false, "message": status["message"]});
            ("failed", 3, json!({"failure": failure}))
        }
        Some("Canceled") if !has_passed => ("canceled", 4, json!({})),
        _ => ("succeeded", 2, json!({})),
    }
}

pub fn of_deploy(deploy: Change, user: Option<String>) -> Vec<Meaning> {
    let (status, spec) = (deploy.at("/status"), &deploy.now["spec"]);
    let (id, build, command) = (deploy.id("dep"), deploy.id("bld"), deploy.id("pdc"));
    let cause = spec["trigger"].as_str().unwrap_or_default();
    let trigger = json!({
        "firstBuild": cause == "create" || status.now["number"] == 1,
        "envUpdated": cause == "secret",
        "manual": matches!(cause, "manual" | "api" | "restart"),
        "deployedByRender": false,
        "clearCache": spec["clearCache"] == true,
        "rollback": cause == "rollback",
        "newCommit": matches!(cause, "branch" | "push").then_some(&spec["commit"]),
    });
    let enters = |phase| status.makes(|it| has_entered(it, phase));
    let leaves = |phase| status.makes(|it| has_entered(it, phase) && it["phase"] != phase);
    let (built, prepared) = (
        status.now["artifact"].is_object(),
        status.now["preDeployed"] == true,
    );
    let (starts, ends) = (
        deploy.was.is_null(),
        status.at("/finishedAt").makes(Value::is_string),
    );
    let built = outcome(status.now, built);
    let prepared = outcome(status.now, prepared);
    let whole = outcome(status.now, false);
    let image = &status.now["template"]["source"]["image"];
    only([
        (
            starts && cause == "restart",
            "server_restarted",
            json!({"triggeredByUser": user.unwrap_or_default()}),
        ),
        (
            starts,
            "deploy_started",
            json!({"deployId": id, "trigger": trigger}),
        ),
        (
            enters("Building"),
            "build_started",
            json!({"buildId": build, "trigger": trigger}),
        ),
        (
            leaves("Building") && built.0 == "failed" && image.is_string(),
            "image_pull_failed",
            json!({"imageURL": image, "message": status.now["message"]}),
        ),
        (
            leaves("Building"),
            "build_ended",
            json!({"buildId": build, "buildStatus": built.0, "status": built.1, "reason": built.2}),
        ),
        (
            enters("PreDeploy"),
            "pre_deploy_started",
            json!({"deployCommandExecutionId": command, "deployId": id}),
        ),
        (
            leaves("PreDeploy"),
            "pre_deploy_ended",
            json!({"deployCommandExecutionId": command, "deployId": id, "preDeployStatus": prepared.0, "status": prepared.1, "reason": prepared.2}),
        ),
        (
            ends,
            "deploy_ended",
            json!({"deployId": id, "deployStatus": whole.0, "status": whole.1, "reason": whole.2}),
        ),
    ])
}
