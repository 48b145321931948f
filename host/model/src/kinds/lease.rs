//! Leases: which replica does the background work of which namespaces.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{DefinitionSpec, Scope, core};

pub const LEASES: &str = "leases";

/// Gives one replica the work of the namespaces whose name's SHA-256 starts with this Lease's digit.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct LeaseSpec {
    /// The name in that replica's data folder.
    pub replica: String,
    /// New at each start of the replica, and whenever it comes back from having been taken for dead.
    pub session: String,
    /// Where the other replicas reach it.
    pub url: String,
}

/// Only an installation on PostgreSQL has this kind.
pub fn lease_definition() -> DefinitionSpec {
    let columns = [("Replica", ".spec.replica"), ("URL", ".spec.url")];
    core::<LeaseSpec>("Lease", LEASES, &[], Scope::Cluster, &columns)
}
