//! A Service's Jobs, and what their Tasks say of them.
//!
//! A Job becomes `Running` in the commit that creates its Task, and final in the one that drops it or later. So
//! no Job ever gets a second Task.

use paas_kinds::{API_VERSION, CANCEL, JobPhase, JobSpec, JobStatus, TaskSpec};
use setpoint_sdk::prelude::*;

use super::Runs;
use crate::pass::timestamp;
use crate::world::{Health, of_kind};

/// The reason of a running Job whose Task is being removed. Its message says why.
pub const STOPPING: &str = "Stopping";
pub const UNOBSERVED: &str = "Unobserved";
const KEPT: usize = 50;

pub struct Job {
    pub name: String,
    pub spec: JobSpec,
    pub status: JobStatus,
    /// Someone has asked to cancel it.
    pub is_unwanted: bool,
    /// While it runs.
    pub task: Option<TaskSpec>,
    stored: Option<JobStatus>,
}

pub fn read_all(observed: &[Observed]) -> Result<Vec<Job>, Failure> {
    let mut objects: Vec<_> = of_kind(observed, "Job").collect();
    objects.sort_by_cached_key(|object| object.metadata.resource_version.parse::<u64>().ok());
    let mut jobs = Vec::new();
    for object in objects {
        let status: JobStatus = object.status.parse()?;
        let metadata = &object.metadata;
        jobs.push(Job {
            name: metadata.name.clone(),
            spec: object.spec.parse()?,
            stored: Some(status.clone()),
            status,
            is_unwanted: metadata.deletion_timestamp.is_some()
                || (metadata.annotations.get(CANCEL)).is_some_and(|value| value == "true"),
            task: None,
        });
    }
    let last = jobs.iter().map(|job| job.status.number).max().unwrap_or(0);
    let new = jobs.iter_mut().filter(|job| job.status.number == 0);
    for (job, number) in new.zip(last + 1..) {
        job.status.number = number;
    }
    jobs.sort_by_key(|job| job.status.number);
    Ok(jobs)
}

impl Job {
    pub fn set(&mut self, reason: &str, message: impl Into<String>) {
        (self.status.reason, self.status.message) = (reason.into(), message.into());
    }

    pub fn finish(&mut self, phase: JobPhase, reason: &str, message: &str, time: Instant) {
        self.set(reason, message);
        self.status.phase = phase;
        self.status.finished_at = Some(timestamp(time));
        self.task = None;
    }

    /// The record to write, unless it is stored just so.
    pub fn to_write(&self) -> Option<Child> {
        let status = &self.status;
        if self.stored.as_ref() == Some(status) {
            return None;
        }
        let ready = match status.phase {
            JobPhase::Succeeded => Truth::True,
            JobPhase::Running if status.reason == UNOBSERVED => Truth::Unknown,
            _ => Truth::False,
        };
        let mut conditions = vec![Condition::ready(ready, &status.reason, &status.message)];
        if matches!(status.phase, JobPhase::Failed | JobPhase::Canceled) {
            conditions.push(Condition::stalled(&status.reason, &status.message));
        }
        let mut object = json!({"apiVersion": API_VERSION, "kind": "Job", "metadata": {"name": self.name}, "spec": self.spec, "status": status});
        object["status"]["conditions"] = json!(conditions);
        Some(Child::new(format!("Job/{}", self.name), object))
    }
}

impl Runs {
    /// Adds a Job of the Service's own accord.
    pub(super) fn add(&mut self, mut name: String, spec: JobSpec) -> &mut JobStatus {
        while self.jobs.iter().any(|job| job.name == name) {
            name.push('a');
        }
        let status = JobStatus {
            number: self.jobs.last().map_or(0, |job| job.status.number) + 1,
            ..JobStatus::default()
        };
        let place = self.jobs.len();
        self.jobs.push(Job {
            name,
            spec,
            status,
            is_unwanted: false,
            task: None,
            stored: None,
        });
        &mut self.jobs[place].status
    }

    pub(super) fn running(&self) -> impl Iterator<Item = (&String, &TaskSpec)> {
        let jobs = self.jobs.iter();
        jobs.filter_map(|job| Some((&job.name, job.task.as_ref()?)))
    }

    pub(super) fn observe(&mut self, now: Instant) {
        let running = self.jobs.iter_mut();
        for job in running.filter(|job| job.status.phase == JobPhase::Running) {
            if job.status.reason == STOPPING {
                if !self.lanes.contains_key(&job.name) {
                    let why = job.status.message.clone();
                    job.finish(JobPhase::Canceled, "Canceled", &why, now);
                }
                continue;
            }
            let Some(task) = self.tasks.0.get(&job.name) else {
                let message = "its Task was deleted; it is not run again";
                job.finish(JobPhase::Failed, "Lost", message, now);
                continue;
            };
            job.task = Some(task.spec.clone());
            job.status.started_at = task.status.started_at.map(timestamp);
            job.status.exit_code = task.status.exit_code;
            let end = task.status.ended_at.unwrap_or(now);
            match &task.health {
                Health::Ready => {
                    let message = "the command exited with status 0";
                    job.finish(JobPhase::Succeeded, "Succeeded", message, end);
                }
                Health::Failed { reason, message } => {
                    job.finish(JobPhase::Failed, reason, message, end);
                }
                Health::Unknown(message) => job.set(UNOBSERVED, message),
                Health::Unready { reason, message } => job.set(reason, message),
                Health::Pending => {}
            }
        }
    }

    /// Returns the names of the records to delete. One that has only just ended stays for whoever waits for it.
    pub(super) fn collect_garbage(&mut self) -> Vec<String> {
        let is_over = |job: &&Job| {
            let stored = job.stored.as_ref();
            stored.is_some_and(|stored| !stored.phase.is_unfinished())
        };
        let mut over: Vec<_> = self.jobs.iter().filter(is_over).collect();
        over.sort_by(|a, b| b.status.finished_at.cmp(&a.status.finished_at));
        let old = over.into_iter().skip(KEPT);
        old.map(|job| format!("jobs/{}", job.name)).collect()
    }
}
