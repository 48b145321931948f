//! What one instance may use.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Quantity;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Resources {
    /// Cores, such as 0.5 or 500m. Past this it is slowed. When absent, only its namespace's Quota holds it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cpu: Option<Quantity>,
    /// Bytes, such as 512Mi. Past this it is killed. 2Gi when absent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub memory: Option<Quantity>,
}

impl Resources {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

/// The reason, and the type of the condition, of a workload that was killed for its memory.
pub const OUT_OF_MEMORY: &str = "OutOfMemory";
/// The same for one that was stopped for the files that it wrote.
pub const OUT_OF_DISK: &str = "OutOfDisk";

/// Why the machine ended an instance's last run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Shortage {
    /// OutOfMemory or OutOfDisk.
    pub reason: String,
    /// Which limit it reached.
    pub message: String,
}
