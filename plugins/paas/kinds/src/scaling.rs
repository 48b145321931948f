//! Autoscaling, and the Scaler that carries it out.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Autoscaling {
    /// The fewest instances.
    #[schemars(range(min = 1, max = 100))]
    pub min: u32,
    /// The most instances.
    #[schemars(range(min = 1, max = 100))]
    pub max: u32,
    /// The share of resources.cpu, or else of one core, that an instance should use.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = 90))]
    pub cpu_percent: Option<u32>,
    /// The share of its memory limit that an instance should use.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = 90))]
    pub memory_percent: Option<u32>,
    /// How many requests an instance should have in flight.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = 100_000))]
    pub in_flight: Option<u32>,
    /// How long fewer instances must have been enough before some are stopped.
    #[serde(default = "five_minutes")]
    #[schemars(range(min = 1, max = 900))]
    pub scale_down_seconds: u32,
}

fn five_minutes() -> u32 {
    300
}

/// Whose load to follow.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ScalerSpec {
    /// The live Deploy.
    pub deploy: String,
    /// The Service's replicas, which the count starts from.
    pub from: u32,
    /// The Service's settings.
    pub autoscaling: Autoscaling,
}

/// The last decision.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ScalerStatus {
    /// How many instances should run.
    pub replicas: u32,
    /// The replicas that it started from. When those change, it starts again.
    pub from: u32,
    /// When it was made, in milliseconds since 1970.
    pub decided_at: u64,
    /// Why.
    pub message: String,
}

impl ScalerStatus {
    /// The count that holds now, also when the Service has been edited since.
    pub fn count(&self, from: u32, settings: &Autoscaling) -> u32 {
        let last = if self.from == from {
            self.replicas
        } else {
            from
        };
        last.min(settings.max).max(settings.min)
    }
}
