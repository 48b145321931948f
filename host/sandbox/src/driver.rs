//! One pass of a driver over one object.

use std::sync::Arc;

use setpoint_model::Digest;

use crate::call::{Call, Outcome};
use crate::component::Slot;
use crate::instance::Instance;
use crate::runtime::Runtime;
use crate::wit::drive::{self, Observation, Proposal, Request};
use crate::{Error, Stderr};

/// Holds one of the drivers' slots until it is dropped. An `Error` or a cancelled call ends the pass.
pub struct Driver {
    runtime: Arc<Runtime>,
    digest: Digest,
    /// Taken out for a call, and put back only if that returns.
    instance: Option<Box<Instance<drive::Guest>>>,
    _slot: Slot,
}

impl Driver {
    pub(crate) fn new(
        runtime: Arc<Runtime>,
        digest: Digest,
        instance: Box<Instance<drive::Guest>>,
        slot: Slot,
    ) -> Self {
        Self {
            runtime,
            digest,
            instance: Some(instance),
            _slot: slot,
        }
    }

    pub async fn observe(&mut self, request: &Request) -> Outcome<Observation> {
        let mut instance = self.take()?;
        let call = Call::start("observe", self.digest);
        let outcome = instance
            .call(&self.runtime.meter, |plugin, store| {
                plugin.call_observe(store, request)
            })
            .await;
        let answer = call.end(outcome)?;
        self.instance = Some(instance);
        Ok(answer)
    }

    pub async fn plan(&mut self, request: &Request, seen: &Observation) -> Outcome<Proposal> {
        let mut instance = self.take()?;
        let call = Call::start("plan", self.digest);
        let outcome = instance
            .call(&self.runtime.meter, |plugin, store| {
                plugin.call_plan(store, request, seen)
            })
            .await;
        let answer = call.end(outcome)?;
        self.instance = Some(instance);
        Ok(answer)
    }

    pub async fn apply(
        &mut self,
        request: &Request,
        seen: &Observation,
    ) -> Outcome<Option<String>> {
        let mut instance = self.take()?;
        let call = Call::start("apply", self.digest);
        let outcome = instance
            .call(&self.runtime.meter, |plugin, store| {
                plugin.call_apply(store, request, seen)
            })
            .await;
        let answer = call.end(outcome)?;
        self.instance = Some(instance);
        Ok(answer)
    }

    pub async fn delete(&mut self, request: &Request) -> Outcome<()> {
        let mut instance = self.take()?;
        let call = Call::start("delete", self.digest);
        let outcome = instance
            .call(&self.runtime.meter, |plugin, store| {
                plugin.call_delete(store, request)
            })
            .await;
        let answer = call.end(outcome)?;
        self.instance = Some(instance);
        Ok(answer)
    }

    fn take(&mut self) -> Result<Box<Instance<drive::Guest>>, Error> {
        self.instance.take().ok_or_else(|| Error::Trap {
            cause: "an earlier call of this pass did not return".into(),
            stderr: Stderr::default(),
        })
    }
}
