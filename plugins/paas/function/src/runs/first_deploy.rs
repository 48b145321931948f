//! The command that runs once, when a Service is live for the first time.

use std::mem;

use paas_kinds::{JobSpec, JobTrigger};

use crate::pass::Pass;

impl Pass<'_> {
    pub(super) fn follow_first_deploy(&mut self) {
        if self.history.live().is_none() || mem::replace(&mut self.memory.was_live, true) {
            return;
        }
        let trigger = JobTrigger::AfterFirstDeploy;
        // The Job may have been stored by a pass whose status was not.
        let has_run = self.runs.jobs.iter().any(|job| job.spec.trigger == trigger);
        if let Some(step) = self.spec.after_first_deploy.as_ref().filter(|_| !has_run) {
            let spec = JobSpec {
                resources: Default::default(),
                service: self.service.name.clone(),
                command: Some(step.command.clone()),
                trigger,
                timeout_seconds: step.timeout_seconds,
            };
            self.runs.add(format!("{}-first", self.service.name), spec);
        }
    }
}
