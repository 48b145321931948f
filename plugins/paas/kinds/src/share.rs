//! What a Deploy needs of its namespace's Quota.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Quantity, Resources, ServiceSpec, ServiceType, Template};

/// What an instance counts as when it names no limit, as in the Definitions' claims.
const CPU: Quantity = Quantity::from_millis(100);
const MEMORY: Quantity = Quantity::from_units(128 << 20);

/// The part of a template that the Service's claims are worked out from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Footprint {
    pub r#type: ServiceType,
    pub resources: Resources,
    /// On a cluster, a static site has instances too.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub placement: Option<Elsewhere>,
}

/// Which cluster makes no difference to a claim.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Elsewhere {}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Share {
    /// Instances.
    pub instances: u32,
    /// Cores.
    pub cpu: Quantity,
    /// Bytes of memory.
    pub memory: Quantity,
}

impl From<&Template> for Footprint {
    fn from(template: &Template) -> Self {
        Self {
            r#type: template.r#type,
            resources: template.resources,
            placement: template.cluster().map(|_| Elsewhere {}),
        }
    }
}

impl Share {
    /// What a Service with these `metadata.claims` would need on top of them to run this.
    pub fn lacking(
        service: &ServiceSpec,
        claims: &BTreeMap<String, Value>,
        run: Footprint,
    ) -> Self {
        if service.suspended || run.r#type == ServiceType::Static && run.placement.is_none() {
            return Self::default();
        }
        let most = service
            .autoscaling
            .map_or(0, |it| it.max)
            .max(service.replicas);
        let count = u64::from(most) * if service.canary.is_some() { 2 } else { 1 };
        let lacking = |name: &str, each: Quantity| {
            let held = claims
                .get(name)
                .and_then(|it| Quantity::deserialize(it).ok());
            let needed = each.millis().saturating_mul(count);
            Quantity::from_millis(needed.saturating_sub(held.unwrap_or_default().millis()))
        };
        Self {
            instances: lacking("instances", Quantity::from_units(1)).units() as u32,
            cpu: lacking("cpu", run.resources.cpu.unwrap_or(CPU)),
            memory: lacking("memory", run.resources.memory.unwrap_or(MEMORY)),
        }
    }

    pub fn covers(&self, other: &Self) -> bool {
        self.instances >= other.instances && self.cpu >= other.cpu && self.memory >= other.memory
    }
}
