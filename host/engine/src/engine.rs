//! Holds the parts together, and keeps what is derived from the store in step with it.

use std::sync::Arc;

use arc_swap::ArcSwap;
use setpoint_model::Egress;
use setpoint_sandbox::Sandbox;
use setpoint_store::{Blobs, Change, Store};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::access::Access;
use crate::reconcile::Loop;
use crate::requests::Locks;
use crate::{Catalog, Error, MasterKey, RateLimit};

pub struct Parts {
    pub store: Store,
    pub blobs: Blobs,
    pub sandbox: Sandbox,
    pub master_key: MasterKey,
    pub rate_limit: RateLimit,
    pub egress: Egress,
}

pub struct Engine {
    pub(crate) store: Store,
    pub(crate) blobs: Blobs,
    pub(crate) sandbox: Sandbox,
    pub(crate) master_key: MasterKey,
    pub(crate) access: Access,
    pub(crate) reconciler: Loop,
    pub(crate) locks: Locks,
    pub(crate) stopping: CancellationToken,
    egress: Egress,
    pub(crate) watches: TaskTracker,
    catalog: ArcSwap<Catalog>,
}

impl Engine {
    /// Answers requests at once. The loop runs from [`Self::start_loop`] on.
    pub fn new(parts: Parts) -> Result<Arc<Self>, Error> {
        let Parts {
            store,
            blobs,
            sandbox,
            master_key,
            rate_limit,
            egress,
        } = parts;
        let engine = Arc::new(Self {
            catalog: ArcSwap::from_pointee(Catalog::core().refreshed(&store)),
            access: Access::load(&store, rate_limit),
            reconciler: Loop::default(),
            locks: Locks::default(),
            stopping: CancellationToken::new(),
            watches: TaskTracker::new(),
            store,
            blobs,
            sandbox,
            master_key,
            egress,
        });
        engine.check_master_key()?;
        let weak = Arc::downgrade(&engine);
        engine.store.listen(Box::new(move |changes, traces| {
            if let Some(engine) = weak.upgrade() {
                engine.follow(changes, traces);
            }
        }));
        Ok(engine)
    }

    pub fn catalog(&self) -> Arc<Catalog> {
        self.catalog.load_full()
    }

    /// Unguarded access, for the host's own observers. Doors go through the methods that take a caller.
    pub fn store(&self) -> &Store {
        &self.store
    }

    /// Where requests on a tenant's behalf may go.
    pub fn egress(&self) -> &Egress {
        &self.egress
    }

    /// Ends watches and waits, and starts no more passes.
    pub fn stop(&self) {
        self.stopping.cancel();
    }

    pub async fn stopped(&self) {
        self.stopping.cancelled().await;
    }

    pub fn open_watches(&self) -> usize {
        self.watches.len()
    }

    /// After a stop: every watch has handed over its last bookmark.
    pub async fn watches_ended(&self) {
        self.watches.close();
        self.watches.wait().await;
    }

    fn follow(&self, changes: &[Change], traces: &[Option<Arc<str>>]) {
        if changes
            .iter()
            .any(|change| Catalog::is_built_from(change.entry.key.resource()))
        {
            let after = Arc::new(self.catalog().refreshed(&self.store));
            let before = self.catalog.swap(after.clone());
            self.access.reconsider();
            self.reconciler
                .catalog_changed(&self.store, &before, &after);
        }
        self.access.follow(&self.store, changes);
        self.reconciler
            .follow(&self.catalog.load(), changes, traces);
    }
}
