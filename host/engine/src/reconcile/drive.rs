//! A pass over an object that a driver makes real.

use std::sync::Arc;
use std::time::Duration;

use setpoint_model::{Condition, READY, Truth};
use setpoint_sandbox::wit::drive::{self, Action, Request};
use setpoint_sandbox::{Driver, World};

use super::observations::Observation;
use super::pass::{Pass, now, report_of};
use super::{Failure, Heartbeat, Scope};

/// How often a driver looks when it does not say, and when a capability reports changes by itself.
const POLL: Duration = Duration::from_secs(60);
const WATCHED_POLL: Duration = Duration::from_secs(600);
/// How often a removal is checked on, in case no capability reports its end.
const REMOVAL_POLL: Duration = Duration::from_secs(2);

/// One instance of a driver, for one pass.
struct Session<'a> {
    plugin: &'a str,
    driver: Driver,
    scope: Arc<Scope>,
    request: Request,
}

impl Session<'_> {
    async fn observe(&mut self) -> Result<drive::Observation, Failure> {
        Failure::of_call(self.plugin, self.driver.observe(&self.request).await)
    }

    /// Makes the change that the observation calls for, and says whether there was one.
    async fn converge(&mut self, seen: &drive::Observation) -> Result<bool, Failure> {
        let action =
            Failure::of_call(self.plugin, self.driver.plan(&self.request, seen).await)?.action;
        if action != Action::None {
            Failure::of_call(self.plugin, self.driver.apply(&self.request, seen).await)?;
        }
        Ok(action != Action::None)
    }
}

impl Pass<'_> {
    async fn session<'a>(&self, plugin: &'a str) -> Result<Session<'a>, Failure> {
        let component = self
            .engine
            .plugin(&self.stage.catalog, plugin, World::Driver)
            .await?;
        let grants = &self.stage.catalog.plugins[plugin].grants;
        if let Some(name) = component
            .capabilities()
            .iter()
            .find(|name| !grants.iter().any(|granted| granted == *name))
        {
            return Err(Failure::new(
                "NotGranted",
                format!("Plugin {plugin:?} imports the {name} capability, which is not granted"),
            ));
        }
        let scope = Arc::new(Scope::new(self.engine.clone(), self.entry.key.clone()));
        let driver = component
            .drive(scope.clone())
            .await
            .map_err(|error| Failure::of_plugin(plugin, error))?;
        Ok(Session {
            plugin,
            driver,
            scope,
            request: Request {
                object: self.entry.json().into(),
                external_id: None,
                now: now(),
            },
        })
    }

    pub(super) async fn drive(&mut self, plugin: &str) -> Result<(), Failure> {
        let mut session = self.session(plugin).await?;
        let mut seen = session.observe().await?;
        let converged = session.converge(&seen).await;
        if matches!(converged, Ok(true)) {
            self.done.repaired = self.is_repeat();
            seen = session.observe().await?;
        }
        let heartbeat = session.scope.heartbeat();
        let usual = if heartbeat.is_some() {
            WATCHED_POLL
        } else {
            POLL
        };
        let poll = seen.poll_after_ms.map_or(usual, Duration::from_millis);
        self.again_in(poll.mul_f64(0.9 + fastrand::f64() / 10.0));
        let lifetime = poll.saturating_mul(2).max(Heartbeat::LIFETIME);
        self.observation =
            Some(heartbeat.map_or(Observation::once(lifetime), Observation::watched));
        let mut report = report_of(plugin, &seen.status, seen.conditions)?;
        let failure = converged.err();
        match (&failure, report.get(READY).map(|ready| ready.status)) {
            // What is there may work, but it is not what this generation asks for.
            (Some(failure), _) => report.set(Condition::new(
                READY,
                Truth::False,
                &failure.reason,
                &failure.message,
            )),
            (None, None) if seen.exists => {
                report.set(Condition::new(READY, Truth::True, "Exists", ""))
            }
            (None, None) => report.set(Condition::new(
                READY,
                Truth::False,
                "Creating",
                "it does not exist yet",
            )),
            (None, Some(_)) => {}
        }
        Ok(self.report(report, failure)?)
    }

    /// What the driver sees and would do. It changes nothing, so a plan may call it.
    pub(super) async fn propose(
        &mut self,
        plugin: &str,
    ) -> Result<(drive::Observation, drive::Proposal), Failure> {
        let mut session = self.session(plugin).await?;
        let seen = session.observe().await?;
        let proposal =
            Failure::of_call(plugin, session.driver.plan(&session.request, &seen).await)?;
        Ok((seen, proposal))
    }

    /// Has the driver remove what it made, and says whether that is gone.
    pub(super) async fn undrive(&mut self, plugin: &str) -> Result<bool, Failure> {
        let mut session = self.session(plugin).await?;
        if !session.observe().await?.exists {
            return Ok(true);
        }
        Failure::of_call(plugin, session.driver.delete(&session.request).await)?;
        self.again_in(REMOVAL_POLL);
        Ok(!session.observe().await?.exists)
    }
}
