//! Job: the record of one run of a command in a Service's artifact. Task is what runs it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::InstanceSpec;

/// What was asked for. It cannot be changed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct JobSpec {
    /// The Service whose live artifact and environment it runs in.
    #[schemars(length(min = 1, max = 63))]
    pub service: String,
    /// A shell command, run in the app's folder. When absent, this is a run of a cron service.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 16384))]
    pub command: Option<String>,
    /// What a one-off command may use. The Service's, unless given.
    #[serde(default, skip_serializing_if = "crate::Resources::is_empty")]
    pub resources: crate::Resources,
    /// What caused it: a request, a cron service's schedule, or a Deploy.
    #[serde(default)]
    pub trigger: JobTrigger,
    /// How long the command may run.
    #[serde(default = "JobSpec::default_timeout")]
    #[schemars(range(min = 1, max = 604800))]
    pub timeout_seconds: u32,
}

impl JobSpec {
    pub fn default_timeout() -> u32 {
        12 * 60 * 60
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum JobTrigger {
    #[default]
    Manual,
    Schedule,
    PreDeploy,
    AfterFirstDeploy,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum JobPhase {
    #[default]
    Pending,
    Running,
    Succeeded,
    Failed,
    Canceled,
}

impl JobPhase {
    pub fn is_unfinished(self) -> bool {
        matches!(self, Self::Pending | Self::Running)
    }
}

/// How it went.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct JobStatus {
    /// Its place among the Service's Jobs.
    pub number: u64,
    /// Succeeded, Failed and Canceled are final, and mean that nothing of it runs any more.
    pub phase: JobPhase,
    /// One word for why it is in this phase.
    pub reason: String,
    /// Why it is in this phase.
    pub message: String,
    /// The Deploy whose artifact and environment it has.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deploy: Option<String>,
    /// The tick of the schedule that it answers.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scheduled_at: Option<String>,
    /// When the command started.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub started_at: Option<String>,
    /// When it succeeded, failed or was canceled.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub finished_at: Option<String>,
    /// 128 and the number, for a signal. Absent when the command did not end by itself.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<i32>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PreDeploy {
    /// A shell command, run in the app's folder with no disk.
    #[schemars(length(min = 1, max = 16384))]
    pub command: String,
    /// How long it may run.
    #[serde(default = "half_an_hour")]
    #[schemars(range(min = 1, max = 86400))]
    pub timeout_seconds: u32,
}

fn half_an_hour() -> u32 {
    30 * 60
}

/// The command to run once.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TaskSpec {
    /// The Deploy whose log has its output.
    pub deploy: String,
    /// An Instance's spec: the command, and its files, environment and limits.
    #[schemars(with = "serde_json::Map<String, serde_json::Value>")]
    pub instance: InstanceSpec,
    /// How long it may run.
    pub timeout_seconds: u32,
    /// Tasks of one lane never run at the same time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lane: Option<String>,
}

/// How it went.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct TaskStatus {
    /// In milliseconds since 1970.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub started_at: Option<u64>,
    /// In milliseconds since 1970.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ended_at: Option<u64>,
    /// Absent when the command did not end by itself.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<i32>,
    /// Its cluster has taken it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub placed: bool,
}

/// A command that someone is running inside an instance.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ExecSpec {
    /// The Service.
    pub service: String,
    /// The Instance.
    pub instance: String,
    /// The program and its arguments.
    pub command: Vec<String>,
    /// Whether it has a terminal.
    pub terminal: bool,
    /// Who runs it.
    pub user: String,
}

/// An Exec is a note, and has no status.
#[derive(JsonSchema)]
pub struct ExecStatus {}
