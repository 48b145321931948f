//! Disk: files that outlive deploys, and their Service.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Quantity;

/// The reason of a Disk's `Ready` condition while it is past its size.
pub const FULL: &str = "Full";

/// What the disk may hold.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct DiskSpec {
    /// Such as 10Gi. It may grow, and never shrink.
    pub size: Quantity,
}

/// What the disk holds.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct DiskStatus {
    /// As measured, to within 2% or 64 KiB.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub used_bytes: Option<u64>,
    /// The same for people, as in 1.5Gi.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub used: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DiskMount {
    /// The Disk, which no other Service may name.
    #[schemars(length(max = 63), pattern("^[a-z0-9]([-a-z0-9]*[a-z0-9])?$"))]
    pub name: String,
    /// An absolute path, such as /var/data or /app/uploads.
    #[schemars(length(max = 255))]
    pub mount_path: String,
    /// The Disk is created with this size, or grown to it. A change makes no Deploy.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub size: Option<Quantity>,
}
