//! Calls a Composition's functions in turn, each with the objects that it asks for.

use std::sync::Arc;

use setpoint_model::{ObjectKey, Report, Selector};
use setpoint_sandbox::World;
use setpoint_sandbox::wit::compose::{
    Desired, DesiredChild, ObservedChild, Provided, Request, Requirement, Response,
};
use setpoint_sandbox::wit::types::Matcher;
use setpoint_store::{Entry, Range};

use super::CHILD_NAME;
use crate::catalog::Composition;
use crate::error::abridge;
use crate::reconcile::Failure;
use crate::reconcile::dependents::Topic;
use crate::reconcile::pass::{Pass, now, report_of};

/// A step may ask for more once it has seen what it asked for, this many times.
const MAX_ROUNDS: usize = 6;
const MAX_REQUIREMENTS: usize = 256;

pub(super) struct Output {
    pub children: Vec<DesiredChild>,
    pub discard: Vec<String>,
    pub report: Report,
    pub run_again_at: Option<u64>,
    /// Names what a step needed and did not get.
    pub missing: Option<Failure>,
}

/// A record has no annotation, since a user may have made it.
pub(super) fn child_name(child: &Entry) -> &str {
    child
        .metadata()
        .annotations
        .get(CHILD_NAME)
        .map_or(child.key.name(), String::as_str)
}

impl Pass<'_> {
    pub(super) async fn run_pipeline(
        &mut self,
        composition: &Composition,
        children: &[Arc<Entry>],
    ) -> Result<Output, Failure> {
        let observe = |child: &Arc<Entry>| {
            let is_record = self
                .stage
                .catalog
                .get(child.key.resource())
                .is_some_and(|kind| kind.is_record());
            ObservedChild {
                name: if is_record {
                    child.key.name()
                } else {
                    child_name(child)
                }
                .into(),
                object: child.json().into(),
            }
        };
        let mut request = Request {
            composite: self.entry.json().into(),
            observed: children.iter().map(observe).collect(),
            desired: Desired {
                status: "{}".into(),
                children: Vec::new(),
                discard: Vec::new(),
                connection: Vec::new(),
            },
            context: "{}".into(),
            input: None,
            required: Vec::new(),
            now: now(),
        };
        let (mut conditions, mut times, mut missing, mut plugin) =
            (Vec::new(), Vec::new(), Vec::new(), "");
        for step in &composition.spec.pipeline {
            plugin = &step.function_ref.name;
            request.input = step.input.as_ref().map(|input| input.get().into());
            let answer = self.run_step(plugin, &mut request, &mut missing).await;
            let response =
                answer.map_err(|failure| failure.within(&format!("step {:?}", step.step)))?;
            (request.desired, request.context) = (response.desired, response.context);
            conditions.extend(response.conditions);
            times.extend(response.run_again_at);
        }
        Ok(Output {
            report: report_of(plugin, &request.desired.status, conditions)?,
            children: request.desired.children,
            discard: request.desired.discard,
            run_again_at: times.into_iter().min(),
            missing: (!missing.is_empty()).then(|| Failure::missing(abridge(missing, "; "))),
        })
    }

    async fn run_step(
        &mut self,
        plugin: &str,
        request: &mut Request,
        missing: &mut Vec<String>,
    ) -> Result<Response, Failure> {
        let component = self
            .engine
            .plugin(&self.stage.catalog, plugin, World::Function)
            .await?;
        let mut given = Vec::new();
        request.required.clear();
        for _ in 0..MAX_ROUNDS {
            let response = Failure::of_call(plugin, component.compose(request).await)?;
            if response.requirements == given {
                let unmet = given
                    .iter()
                    .zip(&request.required)
                    .filter(|(asked, got)| asked.needed && got.objects.is_empty());
                missing.extend(unmet.map(|(asked, _)| describe_missing(asked)));
                return Ok(response);
            }
            if response.requirements.len() > MAX_REQUIREMENTS {
                return Err(Failure::of_output(
                    plugin,
                    "requirements",
                    format!("there are more than {MAX_REQUIREMENTS}"),
                ));
            }
            given = response.requirements;
            request.required = given
                .iter()
                .map(|requirement| self.provide(requirement))
                .collect();
        }
        Err(Failure::of_output(
            plugin,
            "requirements",
            format!("they were still changing after {MAX_ROUNDS} calls"),
        ))
    }

    /// A namespaced composite sees its own namespace and the global kinds. A global one sees all.
    fn provide(&mut self, requirement: &Requirement) -> Provided {
        let mut provided = Provided {
            key: requirement.key.clone(),
            objects: Vec::new(),
        };
        let Some(kind) = self
            .stage
            .catalog
            .find(&requirement.api_version, &requirement.kind)
            .cloned()
        else {
            self.depend_on(Topic::Catalog);
            return provided;
        };
        let namespace = if kind.is_namespaced() {
            self.object.metadata.namespace.clone()
        } else {
            String::new()
        };
        let found = match &requirement.matcher {
            Matcher::Name(name) => {
                let key = ObjectKey::new(&kind.resource, &namespace, name);
                self.depend_on(Topic::Object(key.clone()));
                Vec::from_iter(self.stage.read(&key))
            }
            Matcher::Labels(labels) => {
                self.depend_on(Topic::Object(ObjectKey::new(
                    &kind.resource,
                    &namespace,
                    "",
                )));
                let selector = Selector::equal_to(labels.iter().cloned());
                let range = Range {
                    resource: &kind.resource,
                    namespace: Some(namespace.as_str()).filter(|name| !name.is_empty()),
                };
                let (_, mut entries) = self.engine.store.list(range);
                entries.retain(|entry| selector.matches(&entry.metadata().labels));
                self.stage.rely_on(&entries);
                entries
            }
        };
        provided.objects = found.iter().map(|entry| entry.json().into()).collect();
        provided
    }
}

fn describe_missing(requirement: &Requirement) -> String {
    match &requirement.matcher {
        Matcher::Name(name) => format!("{} {name:?} does not exist", requirement.kind),
        Matcher::Labels(labels) => {
            let pairs: Vec<_> = labels
                .iter()
                .map(|(key, value)| format!("{key}={value}"))
                .collect();
            format!("no {} has the labels {}", requirement.kind, pairs.join(","))
        }
    }
}
