//! Plugins, and the Policies and Compositions that name them, work as soon as they are stored.

use serde_json::value::RawValue;
use serde_json::{Value, json};
use setpoint_model::ObjectKey;
use setpoint_model::kinds::{
    COMPOSITIONS, CompositionSpec, DEFINITIONS, GUARDS, POLICIES, PluginSpec,
};
use setpoint_sandbox::World;
use setpoint_store::Guard;

use super::grants::check_grants;
use super::{Author, Stage};
use crate::Error;
use crate::error::abridge;
use crate::plugins::check_settings;

impl Stage<'_> {
    /// The program's own packages were checked when it was built, and compiling them would slow its first start.
    fn is_builtin(&self) -> bool {
        matches!(self.author, Author::Builtin)
    }

    pub(super) async fn check_plugin(
        &mut self,
        key: &ObjectKey,
        spec: PluginSpec,
    ) -> Result<(), Error> {
        if self.is_builtin() {
            return Ok(());
        }
        if !self.engine.blobs.contains(spec.digest)? {
            return Err(Error::invalid(
                "spec.digest",
                "no such component was uploaded: use `setpoint plugin install`, or POST it to /api/v1/blobs",
            ));
        }
        let component = self
            .engine
            .component(spec.digest)
            .await
            .map_err(|error| Error::invalid("spec.digest", error.to_string()))?;
        check_grants(&spec, component.capabilities())?;
        let users = self.users_of(key.name());
        match users.iter().find(|(world, _)| *world != component.world()) {
            Some((world, user)) => Err(Error::invalid(
                "spec.digest",
                format!(
                    "the component is a {}, and {user} needs a {world}",
                    component.world()
                ),
            )),
            None => Ok(()),
        }
    }

    pub(super) fn check_plugin_unused(&mut self, key: &ObjectKey) -> Result<(), Error> {
        match abridge(
            self.users_of(key.name()).into_iter().map(|(_, user)| user),
            ", ",
        ) {
            none if none.is_empty() => Ok(()),
            users => Err(Error::Conflict(format!(
                "Plugin {:?} is in use by {users}: delete or change those first",
                key.name()
            ))),
        }
    }

    /// Everything that names a plugin, with the world that it takes the plugin for.
    fn users_of(&mut self, plugin: &str) -> Vec<(World, String)> {
        for resource in [POLICIES, COMPOSITIONS, DEFINITIONS] {
            self.rely_on_catalog(resource);
        }
        let catalog = self.catalog.clone();
        let (revision, guards) = self.engine.guards.snapshot();
        self.guard(Guard::Quiet(GUARDS.into(), revision));
        let policies = catalog.policies.iter().chain(&guards);
        let policies = policies.filter(|policy| policy.uses(plugin));
        let compositions = catalog.callers_of(plugin);
        let kinds = catalog.kinds().filter(|kind| {
            kind.definition
                .driver_ref
                .as_ref()
                .is_some_and(|driver| driver.name == plugin)
        });
        (policies.map(|policy| (World::Policy, policy.describe())))
            .chain(compositions.map(|known| {
                (
                    World::Function,
                    format!("Composition {:?}", known.entry.key.name()),
                )
            }))
            .chain(kinds.map(|kind| {
                (
                    World::Driver,
                    format!("the Definition of {}", kind.resource),
                )
            }))
            .collect()
    }

    /// A function that is not installed yet is no fault here: each composite says that it waits for it.
    pub(super) async fn check_composition(&mut self, spec: CompositionSpec) -> Result<(), Error> {
        if self.is_builtin() {
            return Ok(());
        }
        let composite = &spec.composite_type_ref;
        if let Some(kind) = self.catalog.find(&composite.api_version, &composite.kind)
            && (kind.source.is_none() || kind.is_record() || kind.definition.driver_ref.is_some())
        {
            return Err(Error::invalid(
                "spec.compositeTypeRef",
                "a core kind, a record or a kind with a driver cannot be composed",
            ));
        }
        for (index, step) in spec.pipeline.iter().enumerate() {
            if let Some((function, _)) = self.catalog.function(&step.function_ref.name) {
                let at = |field| format!("spec.pipeline[{index}].{field}");
                let loaded = self
                    .engine
                    .plugin(&self.catalog, function, World::Function)
                    .await;
                let component = loaded
                    .map_err(|failure| Error::invalid(at("functionRef.name"), failure.message))?;
                check_settings(&component, parse(step.input.as_deref()), &at("input")).await?;
            }
        }
        Ok(())
    }
}

fn parse(settings: Option<&RawValue>) -> Value {
    settings
        .and_then(|raw| serde_json::from_str(raw.get()).ok())
        .unwrap_or_else(|| json!({}))
}
