//! How a Deploy begins: a user asks for one, or the spec changes.

use std::mem;

use paas_kinds::{DeploySpec, DeployStatus, Phase, Trigger, fingerprint};
use setpoint_sdk::Truth;

use crate::history::{Deploy, REFUSED, Record};
use crate::pass::Pass;

impl Pass<'_> {
    pub fn take_in_requests(&mut self) {
        // The records may have been stored by a pass whose status was not.
        if let Some(latest) = self
            .history
            .latest()
            .filter(|latest| latest.status.number > self.memory.number)
        {
            self.memory
                .spec_fingerprint
                .clone_from(&latest.status.spec_fingerprint);
            self.latest = Some(latest.name.clone());
        }
        let newest = self
            .history
            .deploys
            .last()
            .map(|deploy| deploy.status.number);
        self.memory.number = self.memory.number.max(newest.unwrap_or(0));

        for request in mem::take(&mut self.history.requests) {
            self.admit(request);
        }
        if self.memory.spec_fingerprint != fingerprint(&self.spec.template) {
            let first = self.latest.is_none();
            self.begin(
                if first {
                    Trigger::Create
                } else {
                    Trigger::Update
                },
                None,
            );
        }
    }

    /// Begins a Deploy of the Service's own accord.
    pub fn begin(&mut self, trigger: Trigger, commit: Option<String>) {
        let mut name = format!("{}-{}", self.service.name, self.memory.number + 1);
        while self.is_taken(&name) {
            name.push('a');
        }
        self.admit(Deploy {
            name,
            spec: DeploySpec {
                service: self.service.name.clone(),
                trigger,
                commit,
                rollback_to: None,
            },
            status: DeployStatus {
                created_at: self.timestamp(),
                ..DeployStatus::default()
            },
            ready: Truth::False,
            record: Record::New,
        });
    }

    /// A Build can outlast the record that it is named for.
    fn is_taken(&self, name: &str) -> bool {
        self.history
            .deploys
            .iter()
            .any(|deploy| deploy.name == name || deploy.status.build.as_deref() == Some(name))
    }

    fn admit(&mut self, mut deploy: Deploy) {
        self.memory.number += 1;
        deploy.status.number = self.memory.number;
        deploy.status.service_generation = self.service.generation;
        match self.snapshot(&mut deploy) {
            Ok(()) => {
                deploy
                    .status
                    .spec_fingerprint
                    .clone_from(&self.memory.spec_fingerprint);
                self.latest = Some(deploy.name.clone());
                self.memory.retry = false;
            }
            Err(message) => deploy.finish(Phase::Failed, REFUSED, message, self.timestamp()),
        }
        self.history.deploys.push(deploy);
    }

    /// Fixes what the Deploy will run.
    fn snapshot(&mut self, deploy: &mut Deploy) -> Result<(), String> {
        if self.is_taken(&deploy.name) {
            return Err(format!(
                "an earlier Deploy named {} is still in use; choose another name",
                deploy.name
            ));
        }
        let status = &mut deploy.status;
        let Some(target) = &deploy.spec.rollback_to else {
            status.template = self.spec.template.clone();
            status.pinned_commit = deploy
                .spec
                .commit
                .as_ref()
                .or(status.template.source.commit())
                .cloned();
            status.commit.clone_from(&status.pinned_commit);
            self.memory.spec_fingerprint = fingerprint(&status.template);
            return Ok(());
        };
        let earlier = self
            .history
            .deploys
            .iter()
            .find(|earlier| earlier.name == *target && earlier.can_be_restored());
        let earlier = earlier.ok_or_else(|| {
            format!("cannot roll back to {target}: it is not a Deploy of this Service that was live and still has its build; deploy its commit instead")
        })?;
        *status = DeployStatus {
            number: status.number,
            phase: Phase::Queued,
            service_generation: status.service_generation,
            created_at: mem::take(&mut status.created_at),
            finished_at: None,
            ..earlier.status.clone()
        };
        Ok(())
    }
}
