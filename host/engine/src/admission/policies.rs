//! Has every matching Policy judge a write.

use serde::Serialize;
use setpoint_model::kinds::{Mode, Operation, POLICIES};
use setpoint_model::{Digest, FieldError, ObjectKey};
use setpoint_sandbox::World;
use setpoint_sandbox::wit::review::{self, Request, User};
use setpoint_store::Entry;
use setpoint_telemetry::{METRICS, Span};

use super::{Author, Stage};
use crate::{Error, Failure, Kind};

const MAX_VIOLATIONS: usize = 100;
const MAX_MESSAGE_CHARS: usize = 2000;

/// What one Policy said of a write that was stored.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Verdict {
    name: String,
    digest: Option<Digest>,
    mode: Mode,
    result: &'static str,
}

impl Stage<'_> {
    pub(super) async fn judge(
        &mut self,
        operation: Operation,
        kind: &Kind,
        key: &ObjectKey,
        object: &str,
        old: Option<&Entry>,
    ) -> Result<Vec<Verdict>, Error> {
        let mut verdicts = Vec::new();
        // A Policy must not be able to keep the program from starting, or a deletion from finishing.
        if matches!(self.author, Author::Builtin | Author::Loop) {
            return Ok(verdicts);
        }
        self.rely_on_catalog(POLICIES);
        let mut request = None;
        for policy in self
            .catalog
            .policies
            .iter()
            .filter(|policy| policy.judges(operation, kind, key))
        {
            let request = request.get_or_insert_with(|| self.request(operation, object, old));
            request.settings.clone_from(&policy.settings);
            let mut digest = None;
            let review = async {
                let component = self
                    .engine
                    .plugin(&self.catalog, &policy.plugin, World::Policy)
                    .await?;
                digest = Some(component.digest());
                Failure::of_call(
                    &policy.plugin,
                    component.review(key.namespace(), request).await,
                )
            };
            let span = Span::child("policy").with("setpoint.policy", &policy.name);
            let errors = match span.within(review).await {
                Ok(review::Verdict::Allow) => None,
                Ok(review::Verdict::Deny(violations)) => Some(field_errors(violations)),
                Ok(review::Verdict::Mutate(_) | review::Verdict::Require(_)) => {
                    Some(vec![FieldError::new("", "this host only validates")])
                }
                Err(failure) => Some(vec![FieldError::new(
                    "",
                    format!("the policy failed, which denies: {}", failure.message),
                )]),
            };
            let verdict = if errors.is_none() { "allow" } else { "deny" };
            span.set("setpoint.result", verdict);
            METRICS.verdict(verdict);
            let result = match errors {
                None => "passed",
                Some(_) if policy.mode == Mode::Audit => "violated",
                Some(errors) => {
                    return Err(Error::Denied {
                        subject: kind.describe(key),
                        policy: policy.name.clone(),
                        errors,
                    });
                }
            };
            verdicts.push(Verdict {
                name: policy.name.clone(),
                digest,
                mode: policy.mode,
                result,
            });
        }
        Ok(verdicts)
    }

    fn request(&self, operation: Operation, object: &str, old: Option<&Entry>) -> Request {
        let caller = self.author.caller();
        Request {
            operation: match operation {
                Operation::Create => review::Operation::Create,
                Operation::Update => review::Operation::Update,
                Operation::Delete => review::Operation::Delete,
            },
            object: object.into(),
            old_object: old.map(|old| old.json().into()),
            user: User {
                name: self.author.name().into(),
                groups: caller
                    .map(|caller| caller.groups().to_vec())
                    .unwrap_or_default(),
                admin: caller.is_some_and(|caller| self.engine.is_admin(caller)),
            },
            settings: String::new(),
            required: Vec::new(),
        }
    }
}

fn field_errors(violations: Vec<review::Violation>) -> Vec<FieldError> {
    let cut = |text: String| text.chars().take(MAX_MESSAGE_CHARS).collect::<String>();
    let error =
        |violation: review::Violation| FieldError::new(cut(violation.path), cut(violation.message));
    violations
        .into_iter()
        .take(MAX_VIOLATIONS)
        .map(error)
        .collect()
}
