//! Tells when a resource has changed, from the engine's watch.

use rmcp::ErrorData;
use serde_json::Value;
use setpoint_api::Problem;
use setpoint_engine::{Error, Filter, Watch, WatchEvent};
use setpoint_model::kinds::DEFINITIONS;
use setpoint_model::{ObjectKey, Revision};

use crate::door::Visit;
use crate::handler::refusal;
use crate::resources::Resource;

/// In one session, or in one `subscriptions/listen`.
const MAX_SUBSCRIPTIONS: usize = 100;

pub struct Subscription {
    visit: Visit,
    key: ObjectKey,
    watch: Watch,
}

impl Subscription {
    pub fn open(visit: &Visit, uri: &str, since: Revision) -> Result<Self, Problem> {
        let key = match Resource::at(visit, uri)? {
            Resource::Discovery => ObjectKey::global(DEFINITIONS, ""),
            Resource::Schema(kind) => {
                let name = format!("{}.{}", kind.definition.names.plural, kind.definition.group);
                ObjectKey::global(DEFINITIONS, &name)
            }
            Resource::Objects(key) => key,
        };
        Ok(Self {
            watch: watch(visit, &key, since)?,
            visit: visit.clone(),
            key,
        })
    }

    /// Waits for a change. False when the server stops, and an error when the caller's access lapses.
    pub async fn changed(&mut self) -> Result<bool, Problem> {
        let engine = &self.visit.api.engine;
        loop {
            let events = tokio::select! {
                biased;
                () = engine.stopped() => return Ok(false),
                events = self.watch.next() => events.transpose()?,
            };
            match events {
                Some(events)
                    if events
                        .iter()
                        .all(|it| matches!(it, WatchEvent::Bookmark(_))) => {}
                Some(_) => return Ok(true),
                // It was cut off for falling behind. One notice stands for all that it missed.
                None => {
                    self.watch = watch(&self.visit, &self.key, engine.store().head())?;
                    return Ok(true);
                }
            }
        }
    }
}

fn watch(visit: &Visit, key: &ObjectKey, since: Revision) -> Result<Watch, Error> {
    let filter = match key.name() {
        "" => Filter::default(),
        name => Filter::default().named(name),
    };
    (visit.api.engine).watch(
        &visit.caller,
        key.resource(),
        key.namespace(),
        filter,
        Some(since),
    )
}

/// Whether the caller may listen to all that a filter names.
pub fn check(visit: &Visit, filter: &Value) -> Result<(), ErrorData> {
    let uris = filter["resourceSubscriptions"]
        .as_array()
        .map_or(&[][..], Vec::as_slice);
    check_count(uris.len())?;
    for uri in uris.iter().filter_map(Value::as_str) {
        Subscription::open(visit, uri, visit.api.engine.store().head()).map_err(refusal)?;
    }
    Ok(())
}

pub fn check_count(count: usize) -> Result<(), ErrorData> {
    if count <= MAX_SUBSCRIPTIONS {
        return Ok(());
    }
    let why = format!(
        "at most {MAX_SUBSCRIPTIONS} subscriptions are allowed: subscribe to a collection instead"
    );
    Err(ErrorData::invalid_params(why, None))
}
