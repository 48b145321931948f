//! Services and Deploys, as this door reads them once it has authorized its caller.

use std::sync::Arc;

use paas_kinds::{DeploySpec, DeployStatus, ServiceSpec, ServiceStatus};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use setpoint_engine::{Caller, Engine, Error, Filter, Watch};
use setpoint_model::{ObjectKey, SYNCED, Truth};
use setpoint_store::Entry;

pub const SERVICES: &str = "services";
pub const DEPLOYS: &str = "deploys";

pub type Service = Typed<ServiceSpec, ServiceStatus>;
pub type Deploy = Typed<DeploySpec, DeployStatus>;

pub struct Typed<Spec, Status> {
    pub entry: Arc<Entry>,
    pub spec: Spec,
    pub status: Status,
}

impl<Spec: DeserializeOwned, Status: DeserializeOwned + Default> Typed<Spec, Status> {
    pub fn parse(entry: Arc<Entry>) -> Result<Self, Error> {
        #[derive(Deserialize)]
        struct Body<Spec, Status> {
            spec: Spec,
            status: Option<Status>,
        }
        let body: Body<Spec, Status> = serde_json::from_str(entry.json())
            .map_err(|error| Error::Internal(format!("cannot read {}: {error}", entry.key)))?;
        Ok(Self {
            spec: body.spec,
            status: body.status.unwrap_or_default(),
            entry,
        })
    }

    pub fn find(engine: &Engine, key: &ObjectKey) -> Result<Option<Self>, Error> {
        match engine.get(&Caller::system(), key) {
            Err(Error::NotFound(_)) => Ok(None),
            found => Self::parse(found?).map(Some),
        }
    }

    /// As it is now. Another object of the same name is not it.
    pub fn again(&self, engine: &Engine) -> Result<Option<Self>, Error> {
        Ok(Self::find(engine, &self.entry.key)?.filter(|now| now.uid() == self.uid()))
    }

    pub fn name(&self) -> &str {
        self.entry.key.name()
    }

    pub fn namespace(&self) -> &str {
        self.entry.key.namespace()
    }

    pub fn uid(&self) -> &str {
        &self.entry.metadata().uid
    }
}

impl Service {
    pub fn deploy(&self, engine: &Engine, name: Option<&str>) -> Result<Option<Deploy>, Error> {
        let find = |name| Deploy::find(engine, &ObjectKey::new(DEPLOYS, self.namespace(), name));
        let found = name.map(find).transpose()?.flatten();
        Ok(found.filter(|deploy| deploy.spec.service == self.name()))
    }

    /// Why admission does not take the Deploy or the children that the Service needs.
    pub fn refusal(&self) -> Option<String> {
        let synced = self.entry.object().condition(SYNCED)?;
        let refused = ["Denied", "Invalid"].contains(&synced.reason.as_str());
        (synced.status == Truth::False && refused).then_some(synced.message)
    }
}

impl Deploy {
    pub fn service(&self, engine: &Engine) -> Result<Option<Service>, Error> {
        let key = ObjectKey::new(SERVICES, self.namespace(), &self.spec.service);
        Service::find(engine, &key)
    }
}

/// Says when to read a namespace's Services and Deploys again.
pub struct Changes([Watch; 2]);

impl Changes {
    pub fn of(engine: &Arc<Engine>, namespace: &str, service: &str) -> Result<Self, Error> {
        let watch =
            |resource, filter| engine.watch(&Caller::system(), resource, namespace, filter, None);
        Ok(Self([
            watch(SERVICES, Filter::default().named(service))?,
            watch(DEPLOYS, Filter::default())?,
        ]))
    }

    /// Fails when the server stops. It may be cancelled.
    pub async fn next(&mut self) -> Result<(), Error> {
        let [services, deploys] = &mut self.0;
        let events = tokio::select! {
            events = services.next() => events,
            events = deploys.next() => events,
        };
        events.ok_or(setpoint_store::Error::Closed)?.map(drop)
    }
}
