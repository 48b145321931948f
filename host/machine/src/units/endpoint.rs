//! Keeps a server on another machine in its routes, from when it is healthy until it is not.

use std::time::Duration;

use setpoint_gateway::{Away, Upstream};
use tokio::runtime::Handle;
use tokio::sync::mpsc;
use tokio::time::{Instant, timeout_at};
use tokio_util::task::AbortOnDropHandle;

use super::probe::{self, Health};
use super::process::{DRAIN, HURRIED_DRAIN, within};
use crate::machine::Unit;
use crate::protocol::{EndpointSpec, Phase};

/// After this long without an answer, the address must be confirmed: it may have passed to another tenant.
const FIRST_ANSWER: Duration = Duration::from_secs(10);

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
    let (deadline, mut cause) = (Instant::now() + FIRST_ANSWER, refused.clone());
    loop {
        let health = match upstream.is_healthy() {
            true => changes.recv().await,
            false => timeout_at(deadline, changes.recv()).await.ok().flatten(),
        };
        cause = match health {
            Some(Health::Healthy) => {
                upstream.set_healthy(true);
                unit.set(Phase::Ready, "healthy");
                continue;
            }
            Some(Health::NotListening) => refused.clone(),
            Some(Health::Failing(cause)) => cause,
            None if upstream.is_healthy() => std::future::pending().await,
            None => return cause,
        };
        if upstream.is_healthy() {
            return cause;
        }
        unit.set(Phase::Working, &cause);
    }
}
