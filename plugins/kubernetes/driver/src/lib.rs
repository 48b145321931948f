//! The driver of Cluster and KubernetesObject.

mod address;
mod cluster;
mod object;
mod pods;
mod readiness;
mod spec;

use setpoint_sdk::prelude::*;

struct Kubernetes;

fn is_cluster(request: &Drive) -> bool {
    request.object.kind == "Cluster"
}

#[driver]
impl Driver for Kubernetes {
    type Seen = object::Seen;

    fn observe(request: &Drive) -> Result<Observation<Self::Seen>, Failure> {
        match is_cluster(request) {
            true => cluster::observe(&request.object),
            false => object::observe(request),
        }
    }

    fn plan(request: &Drive, observation: &Observation<Self::Seen>) -> Result<Proposal, Failure> {
        match is_cluster(request) {
            true => Ok(Action::None.into()),
            false => object::plan(request, observation),
        }
    }

    fn apply(request: &Drive, _: &Observation<Self::Seen>) -> Result<Option<String>, Failure> {
        object::apply(request).map(Some)
    }

    fn delete(request: &Drive) -> Result<(), Failure> {
        object::delete(request)
    }
}
