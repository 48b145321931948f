//! NetworkPolicies, as they bear on what the control plane sends for a namespace.

use std::sync::Arc;

use paas_kinds::NetworkPolicySpec;
use setpoint_engine::NetworkRules;
use setpoint_model::{Destination, Tenancy};
use setpoint_store::Entry;

/// Read from the store, since the machine lacks a namespace's rules until something is put there.
pub const NETWORK_RULES: NetworkRules = NetworkRules {
    resource: "networkpolicies",
    read,
};

/// As for a fetch, only the policies that are about the whole namespace count.
fn read(policies: &[Arc<Entry>]) -> Tenancy {
    let mut tenancy = Tenancy::default();
    for policy in policies {
        match policy.spec::<NetworkPolicySpec>() {
            Ok(spec) if !spec.services.is_empty() => {}
            Ok(spec) => {
                tenancy.opened.extend(destinations(spec.allow_to));
                tenancy.only.extend(spec.only_to.map(destinations));
            }
            // One that cannot be read leaves nothing open.
            Err(_) => tenancy.only.push(Vec::new()),
        }
    }
    tenancy
}

fn destinations(given: Vec<paas_kinds::Destination>) -> Vec<Destination> {
    let read = |to: paas_kinds::Destination| {
        Some(Destination {
            range: to.cidr.map(|range| range.parse()).transpose().ok()?,
            ports: to.ports,
        })
    };
    given.into_iter().filter_map(read).collect()
}
