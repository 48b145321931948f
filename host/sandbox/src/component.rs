//! A loaded plugin, and the calls to it.

use std::any::Any;
use std::fmt;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use setpoint_model::Digest;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::call::{Call, Outcome};
use crate::guest::Scope;
use crate::instance::{Exports, Instance};
use crate::link::{Entry, Linked};
use crate::meter::briefly;
use crate::runtime::Runtime;
use crate::tenants::Lane;
use crate::wit::types::{Description, Failure};
use crate::wit::{act, compose, drive, review};
use crate::{Driver, Error, LIMITS, World};

/// In the result of a call, the outer error is the sandbox's and the inner one is the plugin's own.
pub struct Component {
    runtime: Arc<Runtime>,
    digest: Digest,
    linked: Linked,
    slots: Arc<Semaphore>,
    /// It has done work, and was not only loaded to be checked.
    pub(crate) is_used: AtomicBool,
}

/// Room in the pool for one instance. It must outlive that instance.
pub(crate) type Slot = [OwnedSemaphorePermit; 2];

impl Component {
    pub(crate) fn new(runtime: Arc<Runtime>, digest: Digest, linked: Linked) -> Self {
        Self {
            runtime,
            digest,
            linked,
            is_used: AtomicBool::new(false),
            slots: Arc::new(Semaphore::new(LIMITS.calls_per_component)),
        }
    }

    pub fn digest(&self) -> Digest {
        self.digest
    }

    pub fn world(&self) -> World {
        match self.linked.entry {
            Entry::Function(_) => World::Function,
            Entry::Policy(_) => World::Policy,
            Entry::Driver(_) => World::Driver,
            Entry::Action(_) => World::Action,
        }
    }

    /// The names of the capabilities that it imports.
    pub fn capabilities(&self) -> &[&'static str] {
        &self.linked.capabilities
    }

    pub async fn describe(&self) -> Result<Description, Error> {
        let _slot = self.slot().await?;
        let meter = &self.runtime.meter;
        match self.world() {
            World::Function => {
                self.function()
                    .await?
                    .call(meter, |plugin, store| plugin.call_describe(store))
                    .await
            }
            World::Policy => {
                self.policy()
                    .await?
                    .call(meter, |plugin, store| plugin.call_describe(store))
                    .await
            }
            World::Action => {
                self.action(None)
                    .await?
                    .call(meter, |plugin, store| plugin.call_describe(store))
                    .await
            }
            World::Driver => {
                self.driver(None)
                    .await?
                    .call(meter, |plugin, store| plugin.call_describe(store))
                    .await
            }
        }
    }

    /// Runs in a fresh instance.
    pub async fn compose(
        &self,
        request: &compose::Request,
    ) -> Result<Result<compose::Response, Failure>, Error> {
        self.is_used.store(true, Ordering::Relaxed);
        let _slot = self.slot().await?;
        let mut instance = self.function().await?;
        let call = Call::start("compose", self.digest);
        let outcome = instance
            .call(&self.runtime.meter, |plugin, store| {
                plugin.call_compose(store, request)
            })
            .await;
        call.end(outcome)
    }

    /// What a policy finds wrong with its settings. Runs in a fresh instance.
    pub async fn check(&self, settings: String) -> Result<Vec<review::Violation>, Error> {
        let _slot = self.slot().await?;
        let mut instance = self.policy().await?;
        instance
            .call(&self.runtime.meter, |plugin, store| {
                plugin.call_check(store, &settings)
            })
            .await
    }

    /// Runs in an instance that has only ever served this `tenant`.
    pub async fn review(
        &self,
        tenant: &str,
        request: &review::Request,
    ) -> Result<Result<review::Verdict, Failure>, Error> {
        self.is_used.store(true, Ordering::Relaxed);
        let tenants = &self.runtime.tenants;
        let lane = tenants.lane(self.digest, tenant);
        // From the narrowest to the widest, so that a call that waits holds nothing of another tenant's.
        let _lane_slot = lane.slots.acquire().await.map_err(Error::host)?;
        let _tenant_slot = lane.share.slots.acquire().await.map_err(Error::host)?;
        let started = Instant::now();
        let outcome = 'review: {
            {
                let mut attempt = pin!(self.review_in(&lane, request));
                if let Some(outcome) = briefly(attempt.as_mut()).await {
                    break 'review outcome;
                }
                if let Some(_seat) = tenants.try_seat(&lane.share) {
                    break 'review attempt.await;
                }
            }
            // A review is pure, so it can give up its slot to the quick ones and start again.
            let _seat = tenants.seat(&lane.share).await;
            Box::pin(self.review_in(&lane, request)).await
        };
        if outcome.is_err() {
            lane.share.rest(started.elapsed()).await;
        }
        outcome
    }

    async fn review_in(
        &self,
        lane: &Arc<Lane>,
        request: &review::Request,
    ) -> Outcome<review::Verdict> {
        let tenants = &self.runtime.tenants;
        let _slot = self.slot().await?;
        let mut instance = match tenants.take_warm(lane) {
            Some(instance) => instance,
            None => Box::pin(self.policy()).await?,
        };
        let call = Call::start("review", self.digest);
        let outcome = instance
            .call(&self.runtime.meter, |plugin, store| {
                plugin.call_review(store, request)
            })
            .await;
        let verdict = call.end(outcome)?;
        if !instance.has_grown() {
            tenants.keep_warm(lane.clone(), instance);
        }
        Ok(verdict)
    }

    /// A fresh instance for one pass. Capabilities find `scope` in its `Guest`.
    pub async fn drive(&self, scope: Arc<dyn Any + Send + Sync>) -> Result<Driver, Error> {
        self.is_used.store(true, Ordering::Relaxed);
        let slot = self.slot().await?;
        Ok(Driver::new(
            self.runtime.clone(),
            self.digest,
            self.driver(Some(scope)).await?,
            slot,
        ))
    }

    /// Runs an action in a fresh instance. Capabilities find `scope` in its `Guest`.
    pub async fn run(
        &self,
        scope: Arc<dyn Any + Send + Sync>,
        request: &act::Request,
    ) -> Result<Result<act::Outcome, Failure>, Error> {
        self.is_used.store(true, Ordering::Relaxed);
        let _slot = self.slot().await?;
        let mut instance = self.action(Some(scope)).await?;
        let call = Call::start("run", self.digest);
        let outcome = instance
            .call(&self.runtime.meter, |plugin, store| {
                plugin.call_run(store, request)
            })
            .await;
        call.end(outcome)
    }

    /// What an action says that it would do, in a fresh instance.
    pub async fn preview(
        &self,
        scope: Arc<dyn Any + Send + Sync>,
        request: &act::Request,
    ) -> Result<Result<act::Preview, Failure>, Error> {
        self.is_used.store(true, Ordering::Relaxed);
        let _slot = self.slot().await?;
        let mut instance = self.action(Some(scope)).await?;
        let call = Call::start("check", self.digest);
        let outcome = instance
            .call(&self.runtime.meter, |plugin, store| {
                plugin.call_check(store, request)
            })
            .await;
        call.end(outcome)
    }

    /// Only an instance shows whether the exports have the right types, and whether it can start at all.
    pub(crate) async fn try_out(&self) -> Result<(), Error> {
        let _slot = self.slot().await?;
        match self.world() {
            World::Function => self.function().await.map(drop),
            World::Policy => self.policy().await.map(drop),
            World::Driver => self.driver(None).await.map(drop),
            World::Action => self.action(None).await.map(drop),
        }
    }

    async fn slot(&self) -> Result<Slot, Error> {
        let own = self
            .slots
            .clone()
            .acquire_owned()
            .await
            .map_err(Error::host)?;
        let shared = self
            .runtime
            .slots(self.world())
            .clone()
            .acquire_owned()
            .await
            .map_err(Error::host)?;
        Ok([own, shared])
    }

    async fn function(&self) -> Result<Box<Instance<compose::Guest>>, Error> {
        let Entry::Function(entry) = &self.linked.entry else {
            return Err(self.is_not(World::Function));
        };
        self.start(None, &|store, instance| entry.load(store, instance))
            .await
    }

    async fn policy(&self) -> Result<Box<Instance<review::Guest>>, Error> {
        let Entry::Policy(entry) = &self.linked.entry else {
            return Err(self.is_not(World::Policy));
        };
        self.start(None, &|store, instance| entry.load(store, instance))
            .await
    }

    async fn driver(&self, scope: Option<Scope>) -> Result<Box<Instance<drive::Guest>>, Error> {
        let Entry::Driver(entry) = &self.linked.entry else {
            return Err(self.is_not(World::Driver));
        };
        self.start(scope, &|store, instance| entry.load(store, instance))
            .await
    }

    async fn action(&self, scope: Option<Scope>) -> Result<Box<Instance<act::Guest>>, Error> {
        let Entry::Action(entry) = &self.linked.entry else {
            return Err(self.is_not(World::Action));
        };
        self.start(scope, &|store, instance| entry.load(store, instance))
            .await
    }

    async fn start<E>(
        &self,
        scope: Option<Scope>,
        exports: Exports<'_, E>,
    ) -> Result<Box<Instance<E>>, Error> {
        Instance::start(
            &self.runtime.meter,
            self.world(),
            &self.linked.pre,
            scope,
            exports,
        )
        .await
    }

    fn is_not(&self, wanted: World) -> Error {
        Error::Refused(format!(
            "it is a {}, and a {wanted} is needed here",
            self.world()
        ))
    }
}

impl Drop for Component {
    fn drop(&mut self) {
        self.runtime.tenants.forget(self.digest);
    }
}

impl fmt::Debug for Component {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.world(), self.digest)
    }
}
