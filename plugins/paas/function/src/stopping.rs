//! Canceling a Deploy, and suspending and resuming a Service.

use std::mem;

use paas_kinds::{Phase, Trigger};

use crate::history::{Deploy, History};
use crate::pass::Pass;

/// The reason of a Deploy that someone canceled.
pub const CANCELED: &str = "Canceled";
pub const TIMED_OUT: &str = "TimedOut";

impl Pass<'_> {
    pub fn cancel_unwanted(&mut self) {
        self.retire_older();
        let Some(mut deploy) = self.history.unfinished().cloned() else {
            return;
        };
        let (reason, message) = if deploy.is_unwanted {
            (CANCELED, "canceled on request")
        } else if self.is_rejected(&deploy) {
            (CANCELED, "rejected by spec.canary.reject")
        } else if self.spec.suspended {
            if !deploy.spec.repeats() || deploy.status.phase == Phase::Canary {
                // It is made up for when the Service resumes.
                self.memory.spec_fingerprint.clear();
            }
            ("Suspended", "canceled since the Service was suspended")
        } else {
            return;
        };
        deploy.finish(Phase::Canceled, reason, message, self.timestamp());
        self.history.update(deploy);
    }

    /// When a newer Deploy is due anyway, the live one simply serves until that is ready.
    pub fn resume(&mut self) {
        let was_suspended = mem::replace(&mut self.memory.suspended, self.spec.suspended);
        if was_suspended
            && !self.spec.suspended
            && self.history.unfinished().is_none()
            && let Some(live) = self.history.live().cloned()
        {
            self.repeat(Trigger::Resume, &live);
            self.memory.resumed_by = self.memory.number;
        }
    }

    /// Whether a Deploy is to run and serve nothing: it is suspended, or its resumption replaces it.
    pub fn rests(&self, deploy: &Deploy) -> bool {
        let is_resuming = |next: &Deploy| next.status.number == self.memory.resumed_by;
        self.spec.suspended
            || deploy.status.phase == Phase::Live
                && self.history.unfinished().is_some_and(is_resuming)
    }
}

impl History {
    /// Whether a Build was left unfinished, and is kept only for its log.
    pub fn has_given_up(&self, build: &str) -> bool {
        self.deploys.iter().any(|Deploy { status, .. }| {
            status.build.as_deref() == Some(build)
                && status.artifact.is_none()
                && [CANCELED, TIMED_OUT].contains(&status.reason.as_str())
        })
    }
}
