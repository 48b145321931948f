//! A pass over a composite: run its functions, then make its children what they asked for.

mod children;
mod order;
mod pipeline;
mod readiness;

use std::sync::Arc;

use jiff::Timestamp;
use serde_json::json;
use setpoint_model::{Object, OwnerReference};

pub(super) use order::unneeded_first;

use super::observations::Observation;
use super::pass::Pass;
use super::{Failure, until};
use crate::admission::Author;
use crate::catalog::Composition;

/// On a child: the name that it was composed under.
const CHILD_NAME: &str = "setpoint/child-name";
/// On a child: the children that it depends on, as a JSON list of those names.
const DEPENDS_ON: &str = "setpoint/depends-on";

/// The Composition that the object's last pass used.
pub(super) fn last_composition(object: &Object) -> Option<&str> {
    object.status.as_ref()?["compositionRef"]["name"].as_str()
}

impl Pass<'_> {
    pub(super) async fn compose(&mut self, candidates: &[Arc<Composition>]) -> Result<(), Failure> {
        let composition = self.choose(candidates)?;
        let name = composition.entry.key.name();
        let mut children = self.engine.store.children(&self.entry.key);
        children.retain(|child| child.metadata().is_controlled());
        self.stage.rely_on(&children);
        let output = self.run_pipeline(composition, &children).await?;
        self.stage.author = Author::Composition {
            user: format!("composition:{name}"),
            owner: self.entry.key.clone(),
            reference: OwnerReference {
                api_version: self.object.api_version.clone(),
                kind: self.object.kind.clone(),
                name: self.object.metadata.name.clone(),
                uid: self.object.metadata.uid.clone(),
                controller: true,
            },
        };
        let may_delete = output.missing.is_none();
        let states = self
            .plan_children(output.children, &output.discard, &children, may_delete)
            .await?;
        let mut report = output.report;
        report
            .fields
            .insert("compositionRef".into(), json!({"name": name}));
        let unsynced = readiness::judge(&mut report, &states);
        if let Some(at) = output.run_again_at {
            let at = i64::try_from(at)
                .ok()
                .and_then(|at| Timestamp::from_millisecond(at).ok());
            self.again_in(until(at.unwrap_or(Timestamp::MAX)));
        }
        self.observation = Some(Observation::derived());
        self.report(report, output.missing.or(unsynced))?;
        // Both causes are in the store, whose change brings the next pass.
        self.done.failed = false;
        Ok(())
    }

    fn choose<'c>(&self, candidates: &'c [Arc<Composition>]) -> Result<&'c Composition, Failure> {
        let named = |name: &str| {
            candidates
                .iter()
                .find(|candidate| candidate.entry.key.name() == name)
        };
        let missing = |name: &str| {
            Failure::missing(format!(
                "Composition {name:?} does not exist, or is not for {}",
                self.kind.name()
            ))
        };
        let definition = &self.kind.definition;
        let spec = self.object.spec();
        let asked = (definition
            .enforced_composition_ref
            .as_ref()
            .map(|enforced| enforced.name.as_str()))
        .or(spec["crossplane"]["compositionRef"]["name"].as_str())
        .or(spec["compositionRef"]["name"].as_str());
        let last = last_composition(&self.object);
        let default = definition
            .default_composition_ref
            .as_ref()
            .map(|default| default.name.as_str());
        let chosen = match asked
            .or(last.filter(|last| named(last).is_some()))
            .or(default)
        {
            Some(name) => named(name).ok_or_else(|| missing(name)),
            None => candidates
                .first()
                .ok_or_else(|| missing(last.unwrap_or_default())),
        };
        chosen.map(AsRef::as_ref)
    }
}
