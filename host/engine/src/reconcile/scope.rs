//! What a capability may know and do on behalf of the object that a driver was called for.

use std::sync::Arc;

use parking_lot::Mutex;
use setpoint_model::ObjectKey;
use setpoint_model::kinds::{MASK, SECRETS};

use super::dependents::Topic;
use super::{Failure, Heartbeat};
use crate::Engine;

/// Shorter values are too likely to be ordinary words of a message.
const MIN_REDACTED: usize = 4;

pub struct Scope {
    engine: Arc<Engine>,
    key: ObjectKey,
    heartbeat: Mutex<Option<Arc<Heartbeat>>>,
    revealed: Mutex<Vec<String>>,
}

impl Scope {
    pub(super) fn new(engine: Arc<Engine>, key: ObjectKey) -> Self {
        Self {
            engine,
            key,
            heartbeat: Mutex::default(),
            revealed: Mutex::default(),
        }
    }

    /// The only namespace that the driver may act in. Empty for a global object.
    pub fn namespace(&self) -> &str {
        self.key.namespace()
    }

    /// Brings another pass when [`Engine::signal`] is called with this. To be called before the read.
    pub fn wake_on(&self, signal: String) {
        self.engine
            .reconciler
            .dependents
            .add(&self.key, Topic::Signal(signal));
    }

    /// Says that what the driver read stays true while this heart beats and no signal comes.
    pub fn observed_by(&self, heartbeat: Arc<Heartbeat>) {
        *self.heartbeat.lock() = Some(heartbeat);
    }

    /// A value for the capability to use. It must not be handed to the driver.
    pub fn secret(&self, name: &str, key: &str) -> Result<String, Failure> {
        let secret = ObjectKey::new(SECRETS, self.namespace(), name);
        self.engine
            .reconciler
            .dependents
            .add(&self.key, Topic::Object(secret));
        let value = self.engine.secret_value(self.namespace(), name, key)?;
        self.revealed.lock().push(value.clone());
        Ok(value)
    }

    /// The text without the secret values that this pass has used.
    pub fn redact(&self, text: String) -> String {
        let revealed = self.revealed.lock();
        revealed
            .iter()
            .filter(|value| value.len() >= MIN_REDACTED)
            .fold(text, |text, value| text.replace(value, MASK))
    }

    pub(super) fn heartbeat(&self) -> Option<Arc<Heartbeat>> {
        self.heartbeat.lock().clone()
    }
}
