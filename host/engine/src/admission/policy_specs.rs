//! A Policy or a Guard works as soon as it is stored.

use serde_json::value::RawValue;
use setpoint_model::kinds::{GUARDS, GuardSpec, PLUGINS};
use setpoint_model::{ObjectKey, Selector};
use setpoint_sandbox::{Component, World};

use super::review::field_errors;
use super::{Author, Stage};
use crate::guards::MAX_GUARDS;
use crate::plugins::check_settings;
use crate::{Error, Failure};

impl Stage<'_> {
    /// Of a Guard, or of a Policy, whose spec is a Guard's that always names a plugin.
    pub(super) async fn check_policy(
        &mut self,
        key: &ObjectKey,
        spec: GuardSpec,
    ) -> Result<(), Error> {
        // It was checked when the program was built, and compiling its plugin would slow the first start.
        if matches!(self.author, Author::Builtin) {
            return Ok(());
        }
        let (namespace, matching) = (key.namespace(), spec.r#match.unwrap_or_default());
        (matching.label_selector.parse::<Selector>())
            .map_err(|cause| Error::invalid("spec.match.labelSelector", cause))?;
        if key.resource() == GUARDS {
            self.check_guard_place(key, &matching.namespaces)?;
        }
        let component = match (spec.plugin_ref, spec.digest) {
            (Some(plugin), None) => {
                self.rely_on_catalog(PLUGINS);
                let loaded = self
                    .engine
                    .plugin(&self.catalog, &plugin.name, World::Policy);
                let refuse =
                    |failure: Failure| Error::invalid("spec.pluginRef.name", failure.message);
                loaded.await.map_err(refuse)?
            }
            (None, Some(digest))
                if self.engine.blobs.of_namespace(namespace).contains(digest)? =>
            {
                let loaded = self.engine.uploaded(namespace, digest).await;
                loaded.map_err(|error| Error::invalid("spec.digest", error.to_string()))?
            }
            (None, Some(_)) => {
                return Err(Error::invalid(
                    "spec.digest",
                    format!(
                        "this namespace has no such component: use `setpoint guard install`, or POST it to /api/v1/namespaces/{namespace}/blobs"
                    ),
                ));
            }
            _ => {
                return Err(Error::invalid(
                    "spec",
                    "set exactly one of pluginRef and digest",
                ));
            }
        };
        let settings = spec.settings.as_deref().map_or("{}", RawValue::get);
        // A tenant's code, or a tenant's input, must not take all of a plugin's instances.
        let _turn = self.engine.guards.checks.take(namespace).await;
        check_policy_settings(&component, settings).await
    }

    fn check_guard_place(&mut self, key: &ObjectKey, namespaces: &[String]) -> Result<(), Error> {
        if namespaces.iter().any(|name| name != key.namespace()) {
            return Err(Error::invalid(
                "spec.match.namespaces",
                "a Guard judges its own namespace only: leave this out",
            ));
        }
        let guards = self.guards_of(key.namespace()).unwrap_or_default();
        if guards
            .iter()
            .filter(|other| other.entry.key != *key)
            .count()
            >= MAX_GUARDS
        {
            return Err(Error::Conflict(format!(
                "a namespace has at most {MAX_GUARDS} Guards: delete one, or give one more rules"
            )));
        }
        Ok(())
    }
}

/// By the plugin's schema, and then by the plugin itself.
async fn check_policy_settings(component: &Component, settings: &str) -> Result<(), Error> {
    const AT: &str = "spec.settings";
    let value = setpoint_documents::from_json(settings.as_bytes())?;
    check_settings(component, value, AT).await?;
    let checked = component.check(settings.into()).await;
    let mut errors = field_errors(checked.map_err(|error| Error::invalid(AT, error.to_string()))?);
    for error in &mut errors {
        error.path = format!("{AT}.{}", error.path).trim_end_matches('.').into();
    }
    if errors.is_empty() {
        Ok(())
    } else {
        Err(errors.into())
    }
}
