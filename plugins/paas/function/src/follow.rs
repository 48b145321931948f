//! Following a branch: each new head makes one Deploy.

use paas_kinds::{BRANCH_GONE, BranchSpec, PUSHED, Phase, Trigger, UNREACHABLE};
use setpoint_sdk::prelude::*;

use crate::history::REFUSED;
use crate::pass::Pass;
use crate::world::Health;

fn is_lost(reason: &str) -> bool {
    reason == UNREACHABLE || reason == BRANCH_GONE
}

impl Pass<'_> {
    pub fn branch_spec(&self) -> Option<BranchSpec> {
        let source = &self.spec.template.source;
        (source.is_followed() && self.spec.auto_deploy && !self.spec.suspended).then(|| {
            BranchSpec {
                repository: source.repository(&self.service.name, &self.service.uid),
                after: self.memory.head_after,
                pushed: self.service.annotations.get(PUSHED).cloned(),
                file: None,
                paths: self.pathspecs.clone(),
                since: self
                    .memory
                    .head
                    .clone()
                    .filter(|_| !self.pathspecs.is_empty()),
                credentials_version: (source.credentials.as_ref()).and_then(|name| {
                    Some(self.credentials(name)?.metadata.resource_version.clone())
                }),
            }
        })
    }

    /// The Service serves on, so this is no matter for `Ready`.
    pub fn lost_branch(&self) -> Option<Condition> {
        match self
            .world
            .branches
            .health(&self.service.name, &self.branch_spec()?)
        {
            Health::Unready { reason, message } if is_lost(&reason) => Some(Condition::new(
                "Following",
                false,
                &reason,
                format!("new commits are not seen: {message}"),
            )),
            _ => None,
        }
    }

    /// Says whether it began a Deploy.
    pub fn follow_branch(&mut self) -> bool {
        if !self.spec.template.source.is_followed() {
            self.memory.head = None;
            return false;
        }
        if !self.learn_from_deploys() {
            return false;
        }
        let spec = self.branch_spec();
        let Some(branch) =
            spec.and_then(|spec| self.world.branches.current(&self.service.name, &spec))
        else {
            return false;
        };
        let latest = self.history.latest();
        if matches!(&branch.health, Health::Unready { reason, .. } if is_lost(reason)) {
            // The repository went away between reporting a head and being fetched.
            self.memory.retry |= latest.is_some_and(|latest| {
                latest.spec.trigger == Trigger::Branch
                    && latest.status.phase == Phase::Failed
                    && latest.status.subject.is_none()
            });
        }
        let (Health::Ready, Some(head)) = (&branch.health, branch.status.commit.clone()) else {
            return false;
        };
        let deployed = latest
            .and_then(|latest| latest.status.commit.as_ref())
            .is_some_and(|commit| head.starts_with(commit));
        let moved = self
            .memory
            .head
            .replace(head.clone())
            .is_some_and(|known| known != head);
        let wanted = self.memory.retry || moved && !deployed;
        if wanted {
            self.begin(Trigger::Branch, Some(head));
        }
        wanted
    }

    /// A Deploy that resolves the branch by itself knows better than the Branch, which then has to
    /// look again. Says whether no Deploy is still resolving.
    fn learn_from_deploys(&mut self) -> bool {
        let latest = self.history.latest().map(|latest| latest.status.number);
        for deploy in &self.history.deploys {
            let status = &deploy.status;
            let from_branch =
                deploy.spec.trigger == Trigger::Branch && deploy.spec.commit.is_some();
            if status.number <= self.memory.head_after || from_branch || status.reason == REFUSED {
                continue;
            }
            if status.pinned_commit.is_none() && deploy.spec.builds() {
                if status.commit.is_none() && status.phase.is_unfinished() {
                    return false;
                }
                self.memory.head.clone_from(&status.commit);
                self.memory.retry = status.commit.is_none()
                    && status.phase == Phase::Failed
                    && Some(status.number) == latest;
            }
            self.memory.head_after = status.number;
        }
        true
    }
}
