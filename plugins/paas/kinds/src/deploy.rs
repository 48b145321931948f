//! Deploy: the record of one release of a Service.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Artifact, COMMIT, Template};

/// What was asked for. It cannot be changed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [
    {"rule": "!(has(self.commit) && has(self.rollbackTo))", "message": "a rollback uses the earlier Deploy's commit; set commit or rollbackTo, not both"},
    {"rule": "self.trigger != 'rollback' || has(self.rollbackTo)", "message": "a rollback needs rollbackTo; the Service's status.rollbackTarget names the previous Deploy"},
]))]
pub struct DeploySpec {
    /// The Service to deploy.
    #[schemars(length(min = 1, max = 63))]
    pub service: String,
    /// What caused it: a new Service, a changed spec, a new head of the branch, a push, a person or a rollback.
    #[serde(default)]
    pub trigger: Trigger,
    /// The commit to deploy. When absent, the source's commit or the head of its branch.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(pattern(COMMIT))]
    pub commit: Option<String>,
    /// An earlier Deploy whose artifact and template are used again, with no build.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 253))]
    pub rollback_to: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Trigger {
    Create,
    Update,
    Branch,
    Push,
    #[default]
    Manual,
    Rollback,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Phase {
    #[default]
    Queued,
    Building,
    Starting,
    Live,
    Superseded,
    Failed,
    Canceled,
}

impl Phase {
    pub fn is_unfinished(self) -> bool {
        matches!(self, Self::Queued | Self::Building | Self::Starting)
    }
}

/// How it went.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct DeployStatus {
    /// Its place among the Service's Deploys, from 1.
    pub number: u64,
    /// Superseded means that it was live.
    pub phase: Phase,
    /// One word for why it is in this phase.
    pub reason: String,
    /// Why it is in this phase.
    pub message: String,
    /// The commit, once known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
    /// The first line of the commit's message.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subject: Option<String>,
    /// The commit that the Build is told to fetch. When absent, it resolves the branch.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pinned_commit: Option<String>,
    /// The Service's generation at the time.
    pub service_generation: u64,
    /// Identifies the Service's spec at the time, less its replicas.
    pub spec_fingerprint: String,
    /// The Service's spec that this Deploy runs, less its replicas.
    #[schemars(with = "serde_json::Map<String, serde_json::Value>")]
    pub template: Template,
    /// The Build, which holds the artifact and the log. Absent once they are collected.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub build: Option<String>,
    /// What the build made.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub artifact: Option<Artifact>,
    /// When its instances must be healthy, in milliseconds since 1970.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub health_deadline: Option<u64>,
    /// A worker's trial run before it goes live.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub settling: Option<Settling>,
    /// When it was asked for.
    pub created_at: String,
    /// When it went live, failed or was canceled.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub finished_at: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Settling {
    /// When the trial ends, in milliseconds since 1970.
    pub until: u64,
    /// How often the instances had exited when it began. Another exit begins a new trial.
    pub exits: u32,
}
