//! Has every matching Policy and Guard judge a write, in rounds until none wants to change it.
//!
//! All see the same object in a round, and only a round without a patch can allow or deny. So their
//! order does not matter, and what is stored has passed each of them just as it is.

use std::sync::Arc;

use setpoint_model::kinds::{GUARDS, Operation, POLICIES};
use setpoint_model::{FieldError, Labels, ObjectKey};
use setpoint_sandbox::wit::review::{self, Request, User};
use setpoint_store::Entry;
use setpoint_telemetry::{METRICS, Span};

use super::mutation::Patches;
use super::{Author, Finding, Stage, Verdict};
use crate::catalog::Policies;
use crate::{Error, Kind};

/// How many rounds may change the object.
const MAX_MUTATIONS: usize = 5;

/// One write before its judges.
pub(crate) struct Trial<'a> {
    pub operation: Operation,
    pub kind: &'a Kind,
    pub key: &'a ObjectKey,
    pub old: Option<&'a Entry>,
    /// The verdicts of the latest round.
    verdicts: Vec<Verdict>,
    /// Those of earlier rounds that changed the object.
    mutations: Vec<Verdict>,
    rounds: usize,
    is_patched_by_guard: bool,
}

impl<'a> Trial<'a> {
    pub fn new(
        operation: Operation,
        kind: &'a Kind,
        key: &'a ObjectKey,
        old: Option<&'a Entry>,
    ) -> Self {
        Self {
            operation,
            kind,
            key,
            old,
            verdicts: Vec::new(),
            mutations: Vec::new(),
            rounds: 0,
            is_patched_by_guard: false,
        }
    }

    /// Blames the policies that changed the object in the latest round.
    pub(super) fn blame_patches(&self, errors: Vec<FieldError>) -> Error {
        let patchers = self.verdicts.iter().map(|verdict| &*verdict.name);
        self.denial(Vec::from_iter(patchers).join(" and "), errors)
    }

    fn denial(&self, policy: String, errors: Vec<FieldError>) -> Error {
        Error::Denied {
            subject: self.kind.describe(self.key),
            policy,
            errors,
        }
    }

    /// Counts a round that changed the object.
    fn go_on(&mut self) -> Result<(), Error> {
        self.verdicts
            .retain(|verdict| verdict.result == Finding::Mutated);
        self.rounds += 1;
        if self.rounds > MAX_MUTATIONS {
            let why = format!(
                "was still being changed after {MAX_MUTATIONS} rounds: make the policies that patch it agree"
            );
            let fields = self.verdicts.iter().flat_map(|verdict| &verdict.violations);
            let errors = fields.map(|field| FieldError::new(&field.path, &why));
            return Err(self.blame_patches(errors.collect()));
        }
        self.mutations.extend_from_slice(&self.verdicts);
        Ok(())
    }

    /// Makes one verdict for each policy of what it did in all rounds.
    pub(super) fn sum_up(&mut self) -> &[Verdict] {
        for mutation in self.mutations.drain(..) {
            let same = |verdict: &&mut Verdict| verdict.name == mutation.name;
            match self.verdicts.iter_mut().find(same) {
                None => self.verdicts.push(mutation),
                Some(last) if last.result == Finding::Passed => *last = mutation,
                Some(last) if last.result == Finding::Mutated => {
                    last.violations
                        .retain(|field| !mutation.violations.contains(field));
                    last.violations.extend(mutation.violations);
                }
                Some(_) => {}
            }
        }
        &self.verdicts
    }
}

impl Stage<'_> {
    /// One round. With patches for its answer, the patched object needs another.
    pub(super) async fn judge(
        &mut self,
        trial: &mut Trial<'_>,
        object: &str,
        labels: Option<&Labels>,
    ) -> Result<Option<Patches>, Error> {
        // A Policy must not be able to keep the program from starting, or a deletion from finishing.
        if matches!(self.author, Author::Builtin | Author::Loop) {
            return Ok(None);
        }
        self.rely_on_catalog(POLICIES);
        let (catalog, guards) = (self.catalog.clone(), self.guards_of(trial.key.namespace()));
        let is_admin = || {
            self.author
                .caller()
                .is_some_and(|caller| self.engine.is_admin(caller))
        };
        let guards = guards.filter(|_| !(trial.kind.definition.imposed && is_admin()));
        let guards = guards.iter().flat_map(|guards| guards.iter());
        let (mut request, mut patches, mut needs) = (None, None, Vec::new());
        trial.verdicts.clear();
        for policy in catalog.policies.iter().chain(guards) {
            if !policy.judges(trial.operation, trial.kind, trial.key)
                || !policy.selects(labels, trial.old)
            {
                continue;
            }
            let request = request.get_or_insert_with(|| self.request(trial, object));
            let span = Span::child("policy").with("setpoint.policy", &policy.name);
            let mut verdict = span
                .within(self.review(policy, trial, request, &mut patches))
                .await;
            needs.extend(self.need(policy, trial, &mut verdict));
            let denies = matches!(verdict.result, Finding::Denied | Finding::Violated);
            let said = match verdict.result {
                Finding::NeedsApproval => "hold",
                _ if denies => "deny",
                _ => "allow",
            };
            span.set("setpoint.result", said);
            METRICS.verdict(said);
            let is_over = verdict.is_final && verdict.result == Finding::Denied;
            trial.is_patched_by_guard |= policy.is_guard() && verdict.result == Finding::Mutated;
            if is_over {
                trial.verdicts = vec![verdict];
                patches = None;
                break;
            }
            trial.verdicts.push(verdict);
        }
        if patches.is_some() {
            trial.go_on()?;
            return Ok(patches);
        }
        let denied = (trial.verdicts.iter()).find(|verdict| verdict.result == Finding::Denied);
        match denied.map(|denied| trial.denial(denied.name.to_string(), denied.violations.clone()))
        {
            Some(denial) => Err(denial),
            None => {
                self.needs.extend(needs);
                Ok(None)
            }
        }
    }

    /// Adds a trial's verdicts to the stage's, however it ended.
    pub(super) fn close(&mut self, mut trial: Trial<'_>) {
        trial.sum_up();
        let keyed = |verdict| (trial.key.clone(), verdict);
        self.verdicts.extend(trial.verdicts.into_iter().map(keyed));
    }

    pub(super) async fn judge_deletion(
        &mut self,
        kind: &Kind,
        entry: &Entry,
    ) -> Result<Vec<Verdict>, Error> {
        let mut trial = Trial::new(Operation::Delete, kind, &entry.key, Some(entry));
        let judged = self.judge(&mut trial, entry.json(), None).await;
        let verdicts = judged.map(|_| trial.verdicts.clone());
        self.close(trial);
        verdicts
    }

    /// Commits only if the namespace has no other Guards by then.
    pub(super) fn guards_of(&mut self, namespace: &str) -> Option<Arc<Policies>> {
        if namespace.is_empty() {
            return None;
        }
        let (guards, none) = (self.engine.guards.of(namespace), Policies::default());
        let known = guards.as_deref().unwrap_or(&none);
        self.guard(known.still_in_force(GUARDS, namespace));
        guards
    }

    pub(crate) fn request(&self, trial: &Trial<'_>, object: &str) -> Request {
        let caller = self.author.caller();
        Request {
            operation: match trial.operation {
                Operation::Create => review::Operation::Create,
                Operation::Update => review::Operation::Update,
                Operation::Delete => review::Operation::Delete,
            },
            object: object.into(),
            old_object: trial.old.map(|old| old.json().into()),
            user: User {
                name: self.author.name().into(),
                groups: caller
                    .map(|caller| caller.groups().to_vec())
                    .unwrap_or_default(),
                minted_by: caller
                    .map(|caller| caller.minted_by().to_vec())
                    .unwrap_or_default(),
                // What a tenant put in must not pass on an administrator's authority.
                admin: !trial.is_patched_by_guard
                    && caller.is_some_and(|caller| self.engine.is_admin(caller)),
            },
            settings: String::new(),
            required: Vec::new(),
        }
    }
}
