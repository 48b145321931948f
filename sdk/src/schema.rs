//! Settings and their schemas.

use schemars::JsonSchema;
use serde::Deserialize;
pub use setpoint_structural::structural_schema;

/// This plugin takes no settings.
#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
pub struct NoSettings {}
