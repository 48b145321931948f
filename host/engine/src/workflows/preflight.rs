//! A new Run is tried from its first step to its last on a copy of the store, before anything happens.

use std::sync::Arc;

use futures::FutureExt;
use futures::future::BoxFuture;
use serde_json::{Value, json};
use setpoint_model::kinds::{RunSpec, TEMPLATES, TemplateSpec, Verb};
use setpoint_model::{Digest, Object, ObjectKey, Report};
use setpoint_sandbox::World;
use setpoint_store::Entry;

use super::call::Call;
use super::record::{Course, Pin, Record, Run, Sealed, StepRecord};
use super::secrecy::{mask, secret_paths};
use super::template::input_schema;
use crate::admission::{Stage, typed};
use crate::catalog::spec_of;
use crate::{Caller, Engine, Error, Failure};

/// A Run's first status, and what is sealed beside it.
type Prepared = (Option<Report>, Option<Box<[u8]>>);

impl Stage<'_> {
    /// Completes the input, and masks what is secret in it.
    // Boxed, since steps are tried by the same code that calls this.
    pub(crate) fn prepare_run<'a>(
        &'a mut self,
        key: &'a ObjectKey,
        object: &'a mut Object,
        old: Option<&'a Entry>,
    ) -> BoxFuture<'a, Result<Prepared, Error>> {
        async move {
            let sent = json!([key.as_str(), object.spec()]).to_string();
            let fingerprint = self.engine.master_key.fingerprint(sent.as_bytes());
            if let Some(old) = old {
                keep_spec(object, old.object(), &fingerprint)?;
                return Ok((None, old.sealed.clone()));
            }
            let Some(caller) = self.author.caller().cloned() else {
                return Err(Error::Forbidden("only a user can create a Run".into()));
            };
            let mut run = self.pin(&caller, key, object, fingerprint).await?;
            self.engine.shared().try_steps(&caller, &mut run).await?;
            let mut shown = run.sealed.variables.clone();
            mask(&mut shown, &run.sealed.secret_paths);
            object.content["spec"]["input"] = shown["input"].take();
            let sealed = self.engine.seal_beside(key, &run.sealed)?;
            Ok((Some(run.record.report()), Some(sealed)))
        }
        .boxed()
    }

    async fn pin(
        &mut self,
        caller: &Caller,
        key: &ObjectKey,
        object: &Object,
        fingerprint: String,
    ) -> Result<Run, Error> {
        let (engine, catalog, namespace) = (self.engine, self.catalog.clone(), key.namespace());
        let spec: RunSpec = typed(object)?;
        engine.authorize(caller, Verb::Get, catalog.kind(TEMPLATES)?, namespace)?;
        let entry = self.read(&ObjectKey::new(TEMPLATES, namespace, &spec.template));
        let found = entry.and_then(|entry| Some((spec_of::<TemplateSpec>(&entry)?, entry)));
        let Some((template, entry)) = found else {
            let message = format!(
                "there is no Template {:?} in namespace {namespace:?}: `setpoint get templates` lists them",
                spec.template
            );
            return Err(Error::invalid("spec.template", message));
        };
        let mut input = Value::Object(spec.input);
        input_schema(&template)?.admit_value(&mut input, "spec.input")?;
        engine.check_choices(caller, namespace, &template, &input)?;
        let (uid, mut steps) = (object.metadata.uid.clone(), Vec::new());
        for step in &template.steps {
            let action = engine.plugin(&catalog, &step.action, World::Action).await;
            let action = action.map_err(|failure| refusal(&step.name, failure))?;
            steps.push(StepRecord {
                name: step.name.clone(),
                action: step.action.clone(),
                digest: action.digest(),
                idempotency_key: format!("{uid}-{}", step.name),
                summary: String::new(),
                repeatable: None,
                course: Course::default(),
            });
        }
        let about = json!({"name": key.name(), "namespace": namespace, "uid": uid, "caller": caller.name()});
        Ok(Run {
            key: key.clone(),
            uid,
            record: Record {
                caller: caller.name().into(),
                template: Pin {
                    uid: entry.metadata().uid.clone(),
                    generation: entry.metadata().generation,
                    digest: Digest::of(entry.object().spec().to_string().as_bytes()),
                },
                fingerprint,
                cancelled_by: None,
                steps,
            },
            sealed: Sealed {
                caller: caller.identity(),
                written_at: entry.history.last().copied().unwrap_or_default(),
                variables: json!({"input": input, "steps": {}, "run": about}),
                secret_paths: secret_paths(&template),
                steps: template.steps,
            },
        })
    }
}

impl Engine {
    /// In a plan, what the steps would apply becomes a part of that plan.
    async fn try_steps(self: &Arc<Self>, caller: &Caller, run: &mut Run) -> Result<(), Error> {
        let real = self.rehearsal.as_ref().map_or(self, |it| &it.real);
        let _turn = real.workflows.checks.take(run.key.namespace()).await;
        let fork = match self.preview() {
            Some(_) => self.clone(),
            None => {
                let fork = self.fork(true);
                // The Template may have come in the same batch.
                fork.store.commit(self.store.divergence().1).await?;
                fork
            }
        };
        // A step's write is held when it is reached, not with the Run's own.
        let needs = fork.take_needs();
        for index in 0..run.record.steps.len() {
            let tried = fork.try_step(caller, run, index).await;
            let step = &mut run.record.steps[index];
            (step.summary, step.repeatable) = tried.map_err(|it| refusal(&step.name, it))?;
        }
        *fork.needs.lock() = needs;
        Ok(())
    }

    /// Of a fork. Returns the step's summary, and whether it is repeatable if that is certain.
    async fn try_step(
        self: &Arc<Self>,
        caller: &Caller,
        run: &Run,
        index: usize,
    ) -> Result<(String, Option<bool>), Failure> {
        let (call, before) = (Call::new(self, run, index, caller.clone()), self.denials());
        let call = call.await?;
        let Some(preview) = call.check(self).await? else {
            return Ok(("is checked when it is reached".into(), None));
        };
        // What the step applied may have children, which policies judge and later steps may name.
        self.rehearse(Vec::new()).await?;
        let mut denials = self.denials().into_iter();
        match denials.find(|(key, _)| before.iter().all(|(known, _)| known != key)) {
            Some((key, failure)) if call.is_known() => Err(failure.within(&key.to_string())),
            _ => Ok((
                preview.summary,
                call.is_known().then_some(preview.repeatable),
            )),
        }
    }

    fn denials(&self) -> Vec<(ObjectKey, Failure)> {
        let Some(rehearsal) = &self.rehearsal else {
            return Vec::new();
        };
        let failures = rehearsal.notes.lock().failures.clone().into_iter();
        failures.filter(|(_, it)| it.denial.is_some()).collect()
    }
}

fn keep_spec(object: &mut Object, before: Object, fingerprint: &str) -> Result<(), Error> {
    let is_as_sent = (before.status.as_ref()).is_some_and(|it| it["fingerprint"] == fingerprint);
    if !is_as_sent && object.content != before.content {
        let message = "a Run cannot be changed: create another";
        return Err(Error::invalid("spec", message));
    }
    object.content = before.content;
    Ok(())
}

fn refusal(step: &str, failure: Failure) -> Error {
    let message = format!("step {step:?} would fail: {}", failure.message);
    match failure.reason.as_str() {
        "Denied" => Error::Forbidden(message),
        _ => Error::invalid("spec.template", message),
    }
}
