//! A drain goes only where a webhook may, and sends only what its writer may read.

use setpoint_model::ObjectKey;
use setpoint_model::kinds::{LogDrainSpec, Verb};
use setpoint_outbound::Destination;

use super::Stage;
use crate::Error;

impl Stage<'_> {
    pub(super) fn check_drain(&self, key: &ObjectKey, spec: &LogDrainSpec) -> Result<(), Error> {
        Destination::parse(&spec.url, self.engine.egress(key.namespace())?)
            .map_err(|error| Error::invalid("spec.url", error.to_string()))?;
        let Some(caller) = self.author.caller() else {
            return Ok(());
        };
        let services = self.catalog.kind("services")?;
        self.engine
            .authorize(caller, Verb::Get, services, key.namespace())
    }
}
