//! Calls one policy, with the objects that it asks for, until it has a verdict.

use std::sync::Arc;

use setpoint_model::FieldError;
use setpoint_model::kinds::{Mode, Operation};
use setpoint_sandbox::wit::review::{self, Request};
use setpoint_sandbox::{Component, World};

use super::mutation::Patches;
use super::{Author, Finding, Stage, Trial, Verdict};
use crate::Failure;
use crate::catalog::{Code, Policy};

/// A policy may ask for more once it has seen what it asked for, within this many calls.
const MAX_CALLS: usize = 4;
const MAX_VIOLATIONS: usize = 100;
const MAX_MESSAGE_CHARS: usize = 2000;

impl Stage<'_> {
    /// A patch that is to be applied is added to `patches`.
    pub(crate) async fn review(
        &mut self,
        policy: &Policy,
        trial: &Trial<'_>,
        request: &mut Request,
        patches: &mut Option<Patches>,
    ) -> Verdict {
        let mut verdict = Verdict {
            name: policy.name.clone(),
            digest: policy.digest(&self.catalog),
            mode: policy.mode,
            result: Finding::Passed,
            violations: Vec::new(),
            is_final: false,
        };
        let is_audit = policy.mode == Mode::Audit;
        // A tenant could not write these itself.
        let is_off_limits = policy.is_guard()
            && (trial.kind.definition.internal
                || matches!(self.author, Author::Composition { .. }));
        let mut holds = false;
        let answer = self.ask(policy, trial, request, &mut verdict.is_final, &mut holds);
        let changed = match answer.await {
            Ok(Some(patch)) if trial.operation != Operation::Delete => {
                let applied_to = (!is_audit && !is_off_limits).then_some(patches);
                Patches::consider(policy, trial.kind, &request.object, &patch, applied_to)
            }
            Ok(_) => return verdict,
            Err(violations) => Err(violations),
        };
        verdict.result = match &changed {
            Ok(fields) if fields.is_empty() => Finding::Passed,
            Ok(_) if is_off_limits => Finding::Unapplied,
            _ if is_audit => Finding::Violated,
            Ok(_) => Finding::Mutated,
            Err(_) if holds => Finding::NeedsApproval,
            Err(_) => Finding::Denied,
        };
        verdict.violations = changed.unwrap_or_else(|violations| violations);
        verdict
    }

    /// Allows, perhaps with a patch, or denies, perhaps only for want of approval.
    async fn ask(
        &mut self,
        policy: &Policy,
        trial: &Trial<'_>,
        request: &mut Request,
        is_final: &mut bool,
        holds: &mut bool,
    ) -> Result<Option<String>, Vec<FieldError>> {
        let component = self.component_of(policy).await.map_err(|failure| {
            *is_final = true;
            failed(failure.message)
        })?;
        let plugin: &str = match &policy.code {
            Code::Plugin(name) => name,
            Code::Own(_) => &policy.name,
        };
        request.settings.clone_from(&policy.settings);
        request.required.clear();
        for _ in 0..MAX_CALLS {
            let answer = component.review(trial.key.namespace(), request).await;
            *is_final = matches!(answer, Err(setpoint_sandbox::Error::Timeout { .. }));
            match Failure::of_call(plugin, answer).map_err(|failure| failed(failure.message))? {
                review::Verdict::Allow => return Ok(None),
                review::Verdict::Mutate(patch) => return Ok(Some(patch)),
                review::Verdict::Deny(violations) if violations.is_empty() => {
                    return Err(vec![FieldError::new("", "the policy gave no reason")]);
                }
                review::Verdict::Deny(violations) => return Err(field_errors(violations)),
                review::Verdict::NeedsApproval(reasons) => {
                    *holds = true;
                    return Err(field_errors(reasons));
                }
                review::Verdict::Require(requirements) => {
                    self.look_up(policy, trial.key, requirements, &mut request.required)
                        .map_err(failed)?;
                }
            }
        }
        Err(failed(format!(
            "it still required more objects after {MAX_CALLS} calls"
        )))
    }

    async fn component_of(&self, policy: &Policy) -> Result<Arc<Component>, Failure> {
        match &policy.code {
            Code::Plugin(name) => self.engine.plugin(&self.catalog, name, World::Policy).await,
            Code::Own(digest) => {
                let loaded = self.engine.uploaded(policy.entry.key.namespace(), *digest);
                (loaded.await).map_err(|error| Failure::of_plugin(&policy.name, error))
            }
        }
    }
}

pub(super) fn failed(cause: String) -> Vec<FieldError> {
    let message = format!("the policy failed, which denies: {}", cut(&cause));
    vec![FieldError::new("", message)]
}

pub(super) fn field_errors(violations: Vec<review::Violation>) -> Vec<FieldError> {
    let shown = violations.iter().take(MAX_VIOLATIONS);
    shown
        .map(|violation| FieldError::new(cut(&violation.path), cut(&violation.message)))
        .collect()
}

fn cut(text: &str) -> String {
    text.chars().take(MAX_MESSAGE_CHARS).collect()
}
