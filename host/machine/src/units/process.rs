//! Keeps a command running, and in its routes while it is healthy.

use std::sync::Arc;
use std::time::Duration;

use setpoint_gateway::Upstream;
use tokio::sync::mpsc;
use tokio::time::{Instant, interval_at, sleep, timeout};
use tokio_util::task::AbortOnDropHandle;

use super::probe::{self, Health};
use super::route::Nap;
use crate::machine::Unit;
use crate::protocol::{Kind, Phase, Probe, ProcessSpec};
use crate::tree::Tree;
use crate::wire::Key;
use crate::workload::{Exit, News, Role, Workload};

const FIRST_BACKOFF: Duration = Duration::from_millis(250);
const MAX_BACKOFF: Duration = Duration::from_secs(30);
/// After running this long, a process is again restarted at once.
const STABLE: Duration = Duration::from_secs(10);
pub(super) const DRAIN: Duration = Duration::from_secs(30);
/// What a shutdown leaves of the time for draining, and of the grace.
pub(super) const HURRIED_DRAIN: Duration = Duration::from_secs(3);
pub(super) const HURRIED_GRACE: Duration = Duration::from_secs(10);
const PORT_SCAN: Duration = Duration::from_millis(500);

pub async fn run(unit: Unit, spec: ProcessSpec) {
    let machine = &unit.machine;
    let mut backoff = Duration::ZERO;
    while let Some(tree) = unit.unless_stopped(checkout(&unit, &spec)).await {
        let started = Instant::now();
        let nap = Nap::allow(&unit);
        let settings = machine.settings();
        match machine
            .launcher
            .launch(&settings, &unit.key, &spec.command, &tree, Role::Process)
            .await
        {
            Ok(workload) => attend(&unit, &spec, &tree, workload, &nap).await,
            Err(error) => unit.set(Phase::Failed, error),
        }
        if nap.sleep_through().await {
            backoff = Duration::ZERO;
            continue;
        }
        if started.elapsed() >= STABLE {
            backoff = Duration::ZERO;
        }
        unit.unless_stopped(sleep(backoff)).await;
        backoff = (backoff * 2).clamp(FIRST_BACKOFF, MAX_BACKOFF);
    }
}

/// Waits until the checkout is ready and no job is changing it.
async fn checkout(unit: &Unit, spec: &ProcessSpec) -> Arc<Tree> {
    let key = Key::new(&unit.key.ns, Kind::Checkout, &spec.command.checkout);
    let mut builds = unit.machine.builds.subscribe();
    loop {
        let fetching = unit
            .machine
            .get(&key)
            .is_some_and(|state| state.phase == Phase::Working);
        match unit.machine.ready_tree(&key) {
            Ok(tree) if !tree.is_busy() => return tree,
            Err(error) if !fetching => unit.set(Phase::Failed, error),
            _ => unit.set(Phase::Working, "waiting for the checkout"),
        }
        let _ = builds.changed().await;
    }
}

/// Sees one run of the command to its end.
async fn attend(
    unit: &Unit,
    spec: &ProcessSpec,
    tree: &Tree,
    mut workload: Workload,
    nap: &Nap<'_>,
) {
    let routes = &unit.machine.routes;
    let upstream = Upstream::new(&unit.key.name, workload.address);
    routes.set_upstream(&unit.key, Some(upstream.clone()));
    (unit.machine.names).set_upstream(&unit.key, Some(upstream.clone()));
    let exit = unit
        .unless_stopped(nap.unless_begun(observe(unit, spec, &mut workload, &upstream)))
        .await
        .flatten();
    upstream.set_healthy(false);
    routes.set_upstream(&unit.key, None);
    unit.machine.names.set_upstream(&unit.key, None);
    match &exit {
        Some(exit) => unit.update(|state| {
            (state.phase, state.message) = (Phase::Failed, exit.message.clone());
            state.exits += 1;
            state.shortage.clone_from(&exit.shortage);
        }),
        None => {
            within(unit, DRAIN, HURRIED_DRAIN, upstream.drained()).await;
            let grace = Duration::from_secs(spec.stop_grace_seconds.into());
            within(unit, grace, HURRIED_GRACE, workload.terminate()).await;
        }
    }
    workload.finish().await;
    if let Some(exit) = exit {
        tree.log.write(
            Kind::Process,
            &unit.key.name,
            &format!("setpoint: {}", exit.message),
        );
    }
}

pub(super) async fn within(
    unit: &Unit,
    time: Duration,
    hurried: Duration,
    work: impl Future<Output = ()>,
) {
    let shutdown = async {
        unit.machine.closing.cancelled().await;
        sleep(hurried).await;
    };
    tokio::select! {
        _ = timeout(time, work) => {}
        () = shutdown => {}
    }
}

async fn observe(
    unit: &Unit,
    spec: &ProcessSpec,
    workload: &mut Workload,
    upstream: &Upstream,
) -> Exit {
    let (host, mut port) = (workload.address.ip(), workload.address.port());
    let (sender, mut changes) = mpsc::unbounded_channel();
    let start_probing = |port| {
        let probing = probe::watch(spec.probe.clone(), (host, port).into(), sender.clone());
        AbortOnDropHandle::new(unit.machine.inner.spawn(probing))
    };
    let mut _probing = start_probing(port);
    let mut scan = interval_at(Instant::now() + PORT_SCAN, PORT_SCAN);
    scan.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
    let mut health = Health::NotListening;
    let unhealthy = |message: String| {
        unit.update(|state| {
            state.message = message;
            if state.phase == Phase::Ready {
                state.phase = Phase::Failed;
            }
        });
    };
    loop {
        tokio::select! {
            news = workload.news() => match news {
                News::Exit(exit) => return exit,
                News::Listening(_) if health != Health::NotListening => {}
                News::Listening(sockets) if spec.probe == Probe::AnyPort => {
                    match sockets.iter().find(|it| it.ip().is_unspecified()) {
                        Some(found) if found.port() != port => {
                            port = found.port();
                            _probing = start_probing(port);
                        }
                        None if unit.state().is_some_and(|state| state.exits == 0) => {
                            unhealthy("nothing listens on any port of 0.0.0.0".into())
                        }
                        _ => {}
                    }
                }
                News::Listening(sockets) => match sockets.iter().find(|it| it.port() == port).or(sockets.first()) {
                    Some(other) if other.port() != port => unhealthy(format!(
                        "it listens on port {}, but must listen on $PORT, which is {port}",
                        other.port()
                    )),
                    Some(other) if other.is_ipv6() && !other.ip().is_unspecified() => unhealthy(format!(
                        "it listens only on {other}, but must listen on 0.0.0.0:{port}"
                    )),
                    // After an exit, the exit says more.
                    None if unit.state().is_some_and(|state| state.exits == 0) => unhealthy(not_listening(port)),
                    _ => {}
                },
            },
            Some(change) = changes.recv() => {
                health = change;
                upstream.set_healthy(health == Health::Healthy);
                match &health {
                    Health::Healthy => unit.update(|state| {
                        (state.phase, state.asleep) = (Phase::Ready, false);
                        state.message = "healthy".into();
                    }),
                    Health::NotListening => unhealthy(not_listening(port)),
                    Health::Failing(cause) => unhealthy(cause.clone()),
                }
            }
            _ = scan.tick(), if health == Health::NotListening => workload.ask_what_listens().await,
        }
    }
}

fn not_listening(port: u16) -> String {
    format!("nothing listens on $PORT, which is {port}")
}
