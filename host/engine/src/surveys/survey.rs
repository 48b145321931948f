//! One policy's look at what is stored: at everything once, and from then on at what has changed.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use setpoint_model::kinds::{Mode, Operation};
use setpoint_model::{
    Condition, Digest, FieldError, ObjectKey, READY, Report, Revision, STALLED, Truth,
};
use setpoint_store::{Entry, Range};

use crate::admission::{Author, Finding, Stage, Trial};
use crate::catalog::Policy;
use crate::{Engine, Kind};

const MAX_LISTED: usize = 100;
const MAX_TEXT_CHARS: usize = 300;
/// Changes gather for this many times as long as the last look took, within these bounds.
const REST_FACTOR: u32 = 20;
const MIN_REST: Duration = Duration::from_secs(2);
const MAX_REST: Duration = Duration::from_secs(300);

type Subjects = Vec<(Arc<Kind>, Arc<Entry>)>;

pub(super) struct Survey {
    engine: Arc<Engine>,
    policy: Arc<Policy>,
    digest: Option<Digest>,
    /// `broken` knows of every change up to here.
    upto: Revision,
    /// Each as the status lists it.
    broken: BTreeMap<ObjectKey, Value>,
}

impl Survey {
    pub fn new(engine: Arc<Engine>, policy: Arc<Policy>, digest: Option<Digest>) -> Self {
        Self {
            engine,
            policy,
            digest,
            upto: Revision::default(),
            broken: BTreeMap::new(),
        }
    }

    pub async fn run(mut self) {
        let mut head = self.engine.store.subscribe_to_head();
        let mut reported = None;
        // A status from before a restart stands until one of its objects changes.
        if let Some(status) = self.stored_status() {
            if status["violationCount"]
                .as_u64()
                .is_none_or(|count| self.is_done(count == 0))
            {
                return;
            }
            reported = Some(mark(&self.subjects()));
        }
        loop {
            let (started, revision) = (Instant::now(), *head.borrow_and_update());
            let subjects = self.subjects();
            let present = Some(mark(&subjects));
            if reported != present {
                let scanned = self.scan(subjects).await;
                self.upto = revision;
                let is_over = scanned.is_err() || self.is_done(self.broken.is_empty());
                match self
                    .engine
                    .report(&self.policy.entry, self.report(scanned))
                    .await
                {
                    Ok(()) if is_over => return,
                    Ok(()) => reported = present,
                    Err(error) => {
                        tracing::warn!("{} has no status yet: {error}", self.policy.entry.key)
                    }
                }
            } else {
                drop(subjects);
            }
            let rest = (started.elapsed() * REST_FACTOR).clamp(MIN_REST, MAX_REST);
            if head.changed().await.is_err() {
                return;
            }
            tokio::time::sleep(rest).await;
        }
    }

    /// If it is of this version of the policy and of its plugin.
    fn stored_status(&self) -> Option<Value> {
        let object = self.engine.store.get(&self.policy.entry.key)?.object();
        object.condition(READY)?;
        (object.status).filter(|status| status["digest"] == json!(self.digest))
    }

    /// Whether there is nothing to follow: no object breaks the policy, and no write can make one.
    fn is_done(&self, is_clean: bool) -> bool {
        let policy = &self.policy;
        let takes = [Operation::Create, Operation::Update].map(|operation| policy.takes(operation));
        takes == [false; 2] || (is_clean && policy.mode == Mode::Enforce && takes == [true; 2])
    }

    /// An object is judged as if it were written again as it is, or else as if it were new.
    fn operation(&self) -> Operation {
        if self.policy.takes(Operation::Update) {
            Operation::Update
        } else {
            Operation::Create
        }
    }

    fn subjects(&self) -> Subjects {
        let (policy, catalog) = (&self.policy, self.engine.catalog());
        let mut subjects = Vec::new();
        for kind in catalog.kinds().filter(|kind| policy.covers(kind)) {
            let (_, entries) = self.engine.store.list(Range {
                resource: &kind.resource,
                namespace: policy.is_guard().then(|| policy.entry.key.namespace()),
            });
            let is_judged = |entry: &Arc<Entry>| {
                policy.judges(self.operation(), kind, &entry.key)
                    && policy.selects(None, Some(entry))
            };
            let judged = entries.into_iter().filter(is_judged);
            subjects.extend(judged.map(|entry| (kind.clone(), entry)));
        }
        subjects
    }

    /// It gives up on a plugin that runs out of time or cannot be loaded.
    async fn scan(&mut self, subjects: Subjects) -> Result<(), String> {
        let mut earlier = std::mem::take(&mut self.broken);
        for (kind, entry) in subjects {
            let line = if entry.revision > self.upto {
                let violation = self.first_violation(&kind, &entry).await?;
                violation.map(|violation| line(&kind, &entry.key, &violation))
            } else {
                earlier.remove(&entry.key)
            };
            self.broken
                .extend(line.map(|line| (entry.key.clone(), line)));
        }
        Ok(())
    }

    async fn first_violation(
        &self,
        kind: &Kind,
        entry: &Entry,
    ) -> Result<Option<FieldError>, String> {
        let turns = &self.engine.surveys.turns;
        let _turn = turns.take(self.policy.entry.key.namespace()).await;
        tokio::task::yield_now().await;
        let old = (self.operation() == Operation::Update).then_some(entry);
        let trial = Trial::new(self.operation(), kind, &entry.key, old);
        let mut stage = Stage::new(&self.engine, Author::Loop);
        let mut request = stage.request(&trial, entry.json());
        let verdict = stage
            .review(&self.policy, &trial, &mut request, &mut None)
            .await;
        match verdict.violations.into_iter().next() {
            Some(cause) if verdict.is_final => Err(format!("{}: {}", entry.key, cause.message)),
            violation => Ok(violation.filter(|_| {
                !matches!(verdict.result, Finding::Unapplied | Finding::NeedsApproval)
            })),
        }
    }

    fn report(&self, scanned: Result<(), String>) -> Report {
        let mut report = Report::default();
        report.fields.insert("digest".into(), json!(self.digest));
        if let Err(cause) = scanned {
            report.set(Condition::new(READY, Truth::False, "PluginFailed", &cause));
            report.set(Condition::new(STALLED, Truth::True, "PluginFailed", cause));
            return report;
        }
        let count = self.broken.len();
        let listed = self.broken.values().take(MAX_LISTED).cloned();
        report.fields.insert("violationCount".into(), count.into());
        report.fields.insert("violations".into(), listed.collect());
        let message = format!("in force; stored objects that break it: {count}");
        report.set(Condition::new(READY, Truth::True, "InForce", message));
        report
    }
}

/// Differs after any write to the objects, since a write either removes one or has the latest revision.
fn mark(subjects: &Subjects) -> (usize, Option<Revision>) {
    let revisions = subjects.iter().map(|(_, entry)| entry.revision);
    (subjects.len(), revisions.max())
}

fn line(kind: &Kind, key: &ObjectKey, violation: &FieldError) -> Value {
    let cut = |text: &str| text.chars().take(MAX_TEXT_CHARS).collect::<String>();
    json!({
        "kind": kind.name(),
        "namespace": key.namespace(),
        "name": key.name(),
        "path": cut(&violation.path),
        "message": cut(&violation.message),
    })
}
