//! What Render has and Setpoint does not offer. Lists are empty, since clients enumerate them.

use http::{Method, StatusCode};
use serde_json::json;

use crate::call::Call;
use crate::reply::{Refusal, Reply, Result};

const DATABASES: &str = "Setpoint hosts no databases: run one elsewhere, or as a private service with a disk, and put its URL in an env var or a Secret";
const WORKFLOWS: &str = "Render's workflows are not offered: use a one-off job, or a Template and a Run in the native API";

/// The start of a path, where `*` is any id, and what to do instead.
const INSTEAD: &[(&str, &str)] = &[
    ("postgres", DATABASES),
    ("key-value", DATABASES),
    ("redis", DATABASES),
    ("workflows", WORKFLOWS),
    ("workflowversions", WORKFLOWS),
    ("tasks", WORKFLOWS),
    ("task-runs", WORKFLOWS),
    (
        "maintenance",
        "no maintenance is ever scheduled: the machine is yours",
    ),
    (
        "notification-settings",
        "Setpoint sends no mail or Slack messages: create a webhook",
    ),
    (
        "metrics-stream",
        "metrics are not pushed: scrape /metrics, or read /v1/metrics/cpu and the like",
    ),
    (
        "metrics",
        "this metric is not kept: see docs/render.md for those that are",
    ),
    (
        "organizations",
        "there are no organizations: read each workspace's audit log",
    ),
    (
        "owners/*/members",
        "members are tokens and RoleBindings: use `setpoint token`, or the native API",
    ),
    (
        "disks/*/snapshots",
        "disks have no snapshots: `setpoint backup` includes them",
    ),
    (
        "services/*/cache",
        "the gateway has no edge cache, so there is nothing to purge",
    ),
];

const LISTS: &[&str] = &[
    "postgres",
    "key-value",
    "redis",
    "workflows",
    "workflowversions",
    "tasks",
    "task-runs",
    "maintenance",
    "notification-settings/overrides",
    "metrics/active-connections",
    "metrics/replication-lag",
    "metrics/task-runs-queued",
    "metrics/task-runs-completed",
    "metrics/filters/*",
    "organizations/*/audit-logs",
    "disks/*/snapshots",
];

pub async fn answer(call: Call) -> Result {
    let path: Vec<_> = call.params[0].split('/').collect();
    let starts = |pattern: &str| {
        let mut given = path.iter();
        pattern.split('/').all(|part| {
            given
                .next()
                .is_some_and(|given| part == "*" || part == *given)
        })
    };
    let is_read = call.parts.method == Method::GET;
    if is_read
        && LISTS
            .iter()
            .any(|list| starts(list) && list.split('/').count() == path.len())
    {
        // Render declares 201 for this one, and its SDK reads no other status.
        return if path[0] == "disks" {
            Reply::created(json!([]))
        } else {
            Reply::ok(json!([]))
        };
    }
    Err(match INSTEAD.iter().find(|(pattern, _)| starts(pattern)) {
        Some((_, instead)) if is_read => Refusal::new(StatusCode::NOT_FOUND, *instead),
        Some((_, instead)) => Refusal::invalid(*instead),
        None => Refusal::not_found(call.parts.uri.path()),
    })
}
