//! Carries the trace of a write to the passes that it wakes. It is empty while tracing is off.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use setpoint_model::{ObjectKey, READY, Truth};
use setpoint_store::Store;
use setpoint_telemetry::Span;

const MAX_LINKS: usize = 8;
/// An object that is not ready stays in its trace this long, so that the end of a build is still part of it.
const PATIENCE: Duration = Duration::from_mins(30);

#[derive(Default)]
pub(super) struct Causes(Mutex<HashMap<ObjectKey, Cause>>);

struct Cause {
    parent: Arc<str>,
    /// Other writes that the same pass will answer.
    links: Vec<Arc<str>>,
    /// When its first pass began.
    taken: Option<Instant>,
}

impl Causes {
    /// To be called before the object is woken.
    pub fn note(&self, key: &ObjectKey, traceparent: Option<&Arc<str>>) {
        let Some(parent) = traceparent.cloned() else {
            return;
        };
        let mut causes = self.0.lock();
        match causes.get_mut(key).filter(|cause| cause.taken.is_none()) {
            Some(cause) if cause.parent == parent || cause.links.contains(&parent) => {}
            Some(cause) => cause
                .links
                .extend((cause.links.len() < MAX_LINKS).then_some(parent)),
            None => {
                let (links, taken) = (Vec::new(), None);
                causes.insert(
                    key.clone(),
                    Cause {
                        parent,
                        links,
                        taken,
                    },
                );
            }
        }
    }

    pub fn forget(&self, key: &ObjectKey) {
        self.0.lock().remove(key);
    }

    /// The span of a pass that begins now.
    pub fn span(&self, key: &ObjectKey) -> Span {
        let mut causes = self.0.lock();
        let cause = causes.get_mut(key);
        let span = Span::resume("pass", cause.as_ref().map(|cause| &*cause.parent));
        if let Some(cause) = cause {
            cause.taken.get_or_insert_with(Instant::now);
            cause.links.drain(..).for_each(|other| span.link(&other));
        }
        span.with("setpoint.object", key)
    }

    /// Ends the object's part in its trace, unless there is more to come of it.
    pub fn passed(&self, store: &Store, key: &ObjectKey, is_forgotten: bool) {
        let Some(taken) = self.0.lock().get(key).and_then(|cause| cause.taken) else {
            return;
        };
        let is_under_way = store.get(key).is_some_and(|entry| {
            let ready = entry.object().condition(READY);
            entry.flags.deleting || ready.is_none_or(|ready| ready.status != Truth::True)
        });
        if is_forgotten || !is_under_way || taken.elapsed() > PATIENCE {
            let mut causes = self.0.lock();
            // A write may have come meanwhile.
            if causes.get(key).is_some_and(|cause| cause.taken.is_some()) {
                causes.remove(key);
            }
        }
    }
}
