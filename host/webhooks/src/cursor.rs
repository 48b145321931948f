//! How far a webhook has come in the events.

use std::time::Duration;

use setpoint_model::Revision;
use setpoint_store::{Entry, Error, Store};
use tokio::time::Instant;

/// Each save is a sync that writers wait behind. A crash repeats what was delivered since the last.
const SAVE_INTERVAL: Duration = Duration::from_secs(1);

pub(crate) struct Cursor {
    store: Store,
    name: String,
    pub position: Revision,
    /// When a delivery that is not yet saved must be.
    due: Option<Instant>,
}

impl Cursor {
    /// Starts just before the webhook's creation.
    pub fn new(store: &Store, webhook: &Entry) -> Self {
        let created = webhook.history.first().unwrap_or(&webhook.revision);
        Self {
            store: store.clone(),
            name: format!("webhook {}", webhook.metadata().uid),
            position: Revision(created.0 - 1),
            due: None,
        }
    }

    pub async fn load(&mut self) -> Result<(), Error> {
        self.due = None;
        match self.store.cursor(&self.name).await? {
            Some(saved) => self.position = saved,
            // The revision of its creation is known only for a webhook's first generations.
            None => self.write().await?,
        }
        Ok(())
    }

    pub async fn delivered(&mut self, revision: Revision) -> Result<(), Error> {
        self.position = revision;
        let now = Instant::now();
        // Another replica may take over at any time, and must not repeat it.
        if *self.due.get_or_insert(now + SAVE_INTERVAL) <= now || self.store.is_shared() {
            self.write().await?;
        }
        Ok(())
    }

    /// Resolves when it is time to [`Self::save`].
    pub async fn due(&self) {
        match self.due {
            Some(time) => tokio::time::sleep_until(time).await,
            None => std::future::pending().await,
        }
    }

    pub async fn save(&mut self) -> Result<(), Error> {
        match self.due {
            Some(_) => self.write().await,
            None => Ok(()),
        }
    }

    pub async fn forget(&self) -> Result<(), Error> {
        self.store.set_cursor(self.name.clone(), None).await
    }

    async fn write(&mut self) -> Result<(), Error> {
        let position = Some(self.position);
        self.store.set_cursor(self.name.clone(), position).await?;
        self.due = None;
        Ok(())
    }
}
