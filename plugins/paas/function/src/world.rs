//! The children as they were observed.

use std::collections::BTreeMap;

use paas_kinds::*;
use serde::de::DeserializeOwned;
use setpoint_sdk::prelude::*;

/// What a child says of itself, from worst to best.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Health {
    /// Its observer has gone silent.
    Unknown(String),
    /// It will not become ready.
    Failed {
        reason: String,
        message: String,
    },
    Unready {
        reason: String,
        message: String,
    },
    /// It does not exist, or has not been observed with the spec that it should have.
    Pending,
    Ready,
}

pub struct Seen<Spec, Status> {
    pub spec: Spec,
    pub status: Status,
    pub health: Health,
}

/// The children of one kind, by name. Those that are being deleted count as gone.
pub struct Children<Spec, Status>(pub BTreeMap<String, Seen<Spec, Status>>);

pub struct World {
    pub branches: Children<BranchSpec, BranchStatus>,
    pub builds: Children<BuildSpec, BuildStatus>,
    pub instances: Children<InstanceSpec, InstanceStatus>,
    pub routes: Children<RouteSpec, RouteStatus>,
}

impl World {
    pub fn read(observed: &[Observed]) -> Result<Self, Failure> {
        Ok(Self {
            branches: Children::read(observed, "Branch")?,
            builds: Children::read(observed, "Build")?,
            instances: Children::read(observed, "Instance")?,
            routes: Children::read(observed, "Route")?,
        })
    }
}

pub fn of_kind<'a>(observed: &'a [Observed], kind: &'a str) -> impl Iterator<Item = &'a Object> {
    let objects = observed.iter().map(|child| &child.object);
    objects.filter(move |object| object.kind == kind && object.api_version == API_VERSION)
}

impl<Spec: DeserializeOwned + PartialEq, Status: DeserializeOwned> Children<Spec, Status> {
    pub fn read(observed: &[Observed], kind: &str) -> Result<Self, Failure> {
        let mut children = BTreeMap::new();
        for object in
            of_kind(observed, kind).filter(|object| object.metadata.deletion_timestamp.is_none())
        {
            let seen = Seen {
                spec: object.spec.parse()?,
                status: object.status.parse()?,
                health: health(object),
            };
            children.insert(object.metadata.name.clone(), seen);
        }
        Ok(Self(children))
    }

    /// The child, if its status is about this very spec.
    pub fn current(&self, name: &str, spec: &Spec) -> Option<&Seen<Spec, Status>> {
        self.0
            .get(name)
            .filter(|seen| seen.spec == *spec && seen.health != Health::Pending)
    }

    pub fn health(&self, name: &str, spec: &Spec) -> Health {
        self.current(name, spec)
            .map_or(Health::Pending, |seen| seen.health.clone())
    }
}

fn health(object: &Object) -> Health {
    let ready = object.condition(Condition::READY);
    let has = |r#type, status| {
        object
            .condition(r#type)
            .filter(|found| found.status == status)
    };
    match ready {
        Some(ready) if ready.status == Truth::True => Health::Ready,
        Some(ready) if ready.status == Truth::Unknown => Health::Unknown(format!(
            "{} {}: {}",
            object.kind, object.metadata.name, ready.message
        )),
        _ => match (
            has(Condition::STALLED, Truth::True),
            has("Synced", Truth::False).or(ready),
        ) {
            (
                Some(Condition {
                    reason, message, ..
                }),
                _,
            ) => Health::Failed { reason, message },
            (
                None,
                Some(Condition {
                    reason, message, ..
                }),
            ) => Health::Unready { reason, message },
            (None, None) => Health::Pending,
        },
    }
}
