//! The pass's answer: children, status and conditions.

use paas_kinds::{DeployStatus, Memory, Phase, ServiceStatus, fingerprint};
use setpoint_sdk::prelude::*;

use crate::canary::ON_TRIAL;
use crate::history::Deploy;
use crate::pass::Pass;
use crate::resolve::{MISSING_REFERENCE, MISSING_SECRET};
use crate::world::Health;

impl Pass<'_> {
    pub fn report(mut self, answer: &mut Composed) -> Result<(), Failure> {
        let mut healthy = 0;
        if let Some(mut live) = self.history.live().cloned() {
            let ready;
            (healthy, ready) = self.serving(&live);
            live.ready = ready.status;
            live.set(Phase::Live, &ready.reason, ready.message);
            self.history.update(live);
        }
        answer.conditions.extend(self.conditions());
        answer.conditions.extend(self.lost_branch());
        answer.conditions.extend(self.full_disk());
        answer.conditions.extend(self.shortage_condition());
        answer.desired.children.extend(self.children());
        answer.run_again_at = self.history.unfinished().and_then(|deploy| {
            let times = [
                deploy.status.deadline,
                self.promotion_time(deploy),
                deploy.status.health_deadline,
                deploy.status.settling.map(|settling| settling.until),
            ];
            times
                .into_iter()
                .flatten()
                .filter(|time| *time > self.now)
                .min()
        });
        answer.run_again_at = answer
            .run_again_at
            .into_iter()
            .chain(self.next_tick())
            .min();
        if let Value::Object(status) = serde_json::to_value(self.status(healthy))? {
            answer.desired.status.extend(status);
        }
        Ok(())
    }

    fn status(&self, replicas: u32) -> ServiceStatus {
        let live = self.history.live();
        let route = live
            .and_then(|live| self.route_spec(live))
            .or_else(|| self.early_route())
            .and(self.world.routes.0.get(&self.service.name));
        let remembered = live.map(|live| DeployStatus {
            reason: String::new(),
            message: String::new(),
            ..live.status.clone()
        });
        ServiceStatus {
            url: route.and_then(|route| route.status.url.clone()),
            domains: route.map_or_else(Vec::new, |route| route.status.domains.clone()),
            live_deploy: live.map(|live| live.name.clone()),
            canary_deploy: (self.history.unfinished())
                .filter(|deploy| deploy.status.phase == Phase::Canary)
                .map(|deploy| deploy.name.clone()),
            latest_deploy: self.latest.clone(),
            rollback_target: self
                .history
                .rollback_target()
                .map(|target| target.name.clone()),
            cron: self.runs.cron.clone(),
            commit: live.and_then(|live| live.status.commit.clone()),
            replicas,
            memory: Memory {
                live: remembered,
                next: (self.history.unfinished()).map(|next| (&next.status.template).into()),
                ..self.memory.clone()
            },
        }
    }

    /// How many of the live Deploy's instances are healthy, and its `Ready` condition.
    fn serving(&self, live: &Deploy) -> (u32, Condition) {
        let instances = self.instances(live);
        let mut parts: Vec<_> = instances
            .iter()
            .map(|(name, spec)| {
                (
                    format!("instance {name}"),
                    self.world.instances.health(name, spec),
                )
            })
            .collect();
        let healthy = parts
            .iter()
            .filter(|(_, health)| *health == Health::Ready)
            .count() as u32;
        let route = self.route_spec(live);
        if let Some(site) = route.as_ref().and_then(|route| route.site.as_ref()) {
            parts.push((
                format!("build {}", site.build),
                self.world
                    .builds
                    .health(&site.build, &self.build_spec(live)),
            ));
        }
        // While the traffic moves on to the next Deploy, the Route no longer speaks of this one.
        if let Some(route) = route.as_ref().filter(|_| self.cutover.is_none()) {
            parts.push((
                "the route".into(),
                self.world.routes.health(&self.service.name, route),
            ));
        }
        let faults = parts.into_iter().filter_map(|(part, health)| match health {
            Health::Unknown(message) => {
                Some((0, Condition::ready(Truth::Unknown, "Unobserved", message)))
            }
            Health::Failed { message, .. } | Health::Unready { message, .. } => Some((
                1,
                Condition::ready(false, "Unhealthy", format!("{part}: {message}")),
            )),
            Health::Pending => Some((
                2,
                Condition::ready(false, "Starting", format!("waiting for {part}")),
            )),
            Health::Ready => None,
        });
        let mut ready = match faults.min_by_key(|(rank, _)| *rank) {
            Some((_, fault)) => fault,
            None if self.rests(live) => Condition::ready(
                true,
                "Suspended",
                format!("{} is suspended, and has no instances", live.name),
            ),
            None if let Some(stopped) = self.displaced(live) => stopped,
            None if self.spec.replicas == 0 => Condition::ready(
                true,
                "ScaledToZero",
                format!("{} is live with no instances", live.name),
            ),
            None => Condition::ready(true, "Serving", format!("{} is live", live.name)),
        };
        let healthy = self.allow_for_sleep(&instances, healthy, &mut ready);
        if let Some(missing) = self.resolve(&live.status.template).missing {
            ready.message += &format!("; {}", missing.message);
        }
        (healthy, ready)
    }

    fn conditions(&self) -> Vec<Condition> {
        let live = self.history.live();
        let latest = self
            .history
            .latest()
            .filter(|latest| Some(&latest.name) == self.latest.as_ref());
        let serves = match live {
            Some(live) if self.rests(live) => "nothing serves yet".into(),
            Some(live) if live.ready == Truth::True => format!("{} still serves", live.name),
            Some(live) => format!("{} is still live, but {}", live.name, live.status.message),
            None => "nothing serves yet".into(),
        };
        let unknown = [live, latest]
            .into_iter()
            .flatten()
            .any(|deploy| deploy.ready == Truth::Unknown);
        let unready = if unknown {
            Truth::Unknown
        } else {
            Truth::False
        };
        let stalled = |reason: &str, message: String| {
            vec![
                Condition::ready(unready, reason, &message),
                Condition::stalled(reason, message),
            ]
        };
        let undeployed = |what: &str| {
            let message =
                format!("{what} has a change that is not deployed yet; create a Deploy; {serves}");
            stalled("NotDeployed", message)
        };
        let template = fingerprint(&self.spec.template);
        match (latest, live) {
            (_, None) if self.spec.suspended => {
                vec![Condition::ready(true, "Suspended", "nothing is deployed")]
            }
            (_, Some(live)) if self.spec.suspended => vec![live.readiness()],
            (Some(canary), Some(live)) if canary.status.reason == ON_TRIAL => match &self.stale {
                _ if canary.status.spec_fingerprint != template => undeployed("the spec"),
                Some(source) => undeployed(source),
                None if live.ready == Truth::True => vec![canary.readiness()],
                None => vec![live.readiness()],
            },
            (Some(Deploy { name, status, .. }), _) if status.phase.is_unfinished() => {
                let reason = if unknown {
                    "Unobserved"
                } else if [MISSING_SECRET, MISSING_REFERENCE].contains(&status.reason.as_str()) {
                    &status.reason
                } else {
                    "Deploying"
                };
                vec![Condition::ready(
                    unready,
                    reason,
                    format!("{name}: {}; {serves}", status.message),
                )]
            }
            (Some(Deploy { name, status, .. }), _) if status.phase == Phase::Failed => stalled(
                &status.reason,
                format!("{name} failed: {}; {serves}", status.message),
            ),
            (_, Some(live)) if live.status.spec_fingerprint == template => match &self.stale {
                Some(source) => undeployed(source),
                None => vec![live.readiness()],
            },
            _ if self.memory.held.is_some() => undeployed("the spec"),
            (Some(Deploy { name, status, .. }), _) if status.phase == Phase::Canceled => stalled(
                "Canceled",
                format!(
                    "{name}: {}; create another Deploy; {serves}",
                    status.message
                ),
            ),
            (Some(_), _) => undeployed("the spec"),
            _ => stalled(
                "DeployDeleted",
                format!(
                    "the Deploy of this spec was deleted before it went live; create another; {serves}"
                ),
            ),
        }
    }
}
