//! Keeps a server on another machine in its routes, from when it is healthy until it is not.

use setpoint_gateway::{Away, Upstream};
use tokio::runtime::Handle;
use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;

use super::probe::{self, Health};
use super::process::{DRAIN, HURRIED_DRAIN, within};
use crate::machine::Unit;
use crate::protocol::{EndpointSpec, Phase};

/// To be called on the host's network.
pub async fn run(unit: Unit, spec: EndpointSpec) {
    let away = Away {
        runtime: Handle::current(),
        is_site: spec.is_site,
    };
    let upstream = Upstream::away(&unit.key.name, spec.address, away);
    let (routes, names) = (&unit.machine.routes, &unit.machine.names);
    routes.set_upstream(&unit.key, Some(upstream.clone()));
    names.set_upstream(&unit.key, Some(upstream.clone()));
    let lost = unit.unless_stopped(observe(&unit, spec, &upstream)).await;
    upstream.set_healthy(false);
    routes.set_upstream(&unit.key, None);
    names.set_upstream(&unit.key, None);
    // It does not come back by itself: by then the address may be another tenant's.
    if let Some(cause) = lost {
        unit.set(Phase::Failed, cause);
        unit.stopped().await;
    }
    within(&unit, DRAIN, HURRIED_DRAIN, upstream.drained()).await;
}

/// Returns why it is no longer healthy.
async fn observe(unit: &Unit, spec: EndpointSpec, upstream: &Upstream) -> String {
    let (sender, mut changes) = mpsc::unbounded_channel();
    let probing = probe::watch(spec.probe, spec.address, sender);
    let _probing = AbortOnDropHandle::new(tokio::spawn(probing));
    let refused = format!("nothing listens on $PORT, which is {}", spec.address.port());
    unit.set(Phase::Working, &refused);
    while let Some(health) = changes.recv().await {
        let cause = match health {
            Health::Healthy => {
                upstream.set_healthy(true);
                unit.set(Phase::Ready, "healthy");
                continue;
            }
            Health::NotListening => refused.clone(),
            Health::Failing(cause) => cause,
        };
        if upstream.is_healthy() {
            return cause;
        }
        unit.set(Phase::Working, cause);
    }
    std::future::pending().await
}
