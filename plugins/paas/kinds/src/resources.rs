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
