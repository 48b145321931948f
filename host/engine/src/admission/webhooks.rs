//! A webhook goes only where a workload may, and tells only what its writer may list.

use setpoint_model::ObjectKey;
use setpoint_model::kinds::{EventMatch, GlobalWebhookSpec, Verb, WebhookSpec};
use url::Url;

use super::Stage;
use crate::Error;
use crate::access::Target;

impl Stage<'_> {
    pub(super) fn check_webhook(&self, key: &ObjectKey, spec: &WebhookSpec) -> Result<(), Error> {
        self.check_delivery(&spec.url, &spec.r#match, key.namespace())?;
        let Some(caller) = self.author.caller() else {
            return Ok(());
        };
        let namespace = key.namespace();
        let present = self
            .catalog
            .kinds()
            .filter(|kind| kind.is_namespaced() && !kind.definition.hidden);
        // `*` stands for the kinds that are defined later.
        let later = Target {
            resource: "*",
            namespaced: true,
            internal: false,
            hidden: false,
        };
        let grants = self.engine.access.grants.load();
        let hidden = present
            .map(|kind| Target::from(&**kind))
            .chain([later])
            .filter(|target| spec.r#match.covers(namespace, target.resource))
            .find(|target| !grants.allow(caller, Verb::List, *target, namespace));
        match hidden {
            Some(target) => Err(Error::Forbidden(format!(
                "{} may not list {} in namespace {namespace:?}, so its Webhook cannot deliver their events: name only what it may list in spec.match.resources",
                caller.name(),
                target.resource
            ))),
            None => Ok(()),
        }
    }

    /// Only an administrator writes a global kind, and may list everything.
    pub(super) fn check_global_webhook(&self, spec: &GlobalWebhookSpec) -> Result<(), Error> {
        self.check_delivery(&spec.url, &spec.r#match, "")
    }

    fn check_delivery(&self, url: &str, events: &EventMatch, namespace: &str) -> Result<(), Error> {
        let url = Url::parse(url)
            .map_err(|error| Error::invalid("spec.url", format!("is not a URL: {error}")))?;
        setpoint_outbound::permit(&url, self.engine.egress(namespace)?)
            .map_err(|error| Error::invalid("spec.url", error.to_string()))?;
        for (index, resource) in events.resources.iter().enumerate() {
            let fault = match self.catalog.kind(resource) {
                _ if resource == "*" => continue,
                Ok(kind) if kind.definition.hidden && !namespace.is_empty() => {
                    format!("{resource} are for administrators only: use a GlobalWebhook")
                }
                Ok(kind) if kind.is_namespaced() || namespace.is_empty() => continue,
                Ok(_) => format!("{resource} are global: use a GlobalWebhook"),
                Err(unknown) => unknown.to_string(),
            };
            return Err(Error::invalid(
                format!("spec.match.resources[{index}]"),
                fault,
            ));
        }
        Ok(())
    }
}
