//! Loads components, each once.

use std::collections::HashMap;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use parking_lot::Mutex;
use setpoint_model::Digest;
use tokio::sync::OnceCell;

use crate::cache::Cache;
use crate::link::{Linked, Offer};
use crate::runtime::Runtime;
use crate::{Capability, Component, Error};

/// `\0asm`, then version 1 of the core format.
const CORE_MODULE_HEADER: &[u8] = b"\0asm\x01\0\0\0";

/// Clones share everything.
#[derive(Clone)]
pub struct Sandbox(Arc<Shared>);

struct Shared {
    runtime: Arc<Runtime>,
    cache: Cache,
    offer: Offer,
    loaded: Mutex<HashMap<Digest, Arc<OnceCell<Arc<Component>>>>>,
}

impl Sandbox {
    /// `cache_dir` holds native code: nobody but this user may be able to write to it.
    pub fn new(cache_dir: PathBuf, capabilities: Vec<Capability>) -> Result<Self, Error> {
        let runtime = Arc::new(Runtime::start()?);
        Ok(Self(Arc::new(Shared {
            cache: Cache::new(cache_dir, runtime.engine.clone()),
            offer: Offer::new(&runtime.engine, capabilities).map_err(Error::host)?,
            runtime,
            loaded: Mutex::default(),
        })))
    }

    /// `read` is called, off the async threads, only when the component has to be compiled.
    pub async fn load(
        &self,
        digest: Digest,
        read: impl FnOnce() -> io::Result<Vec<u8>> + Send + 'static,
    ) -> Result<Arc<Component>, Error> {
        let cell = self.0.loaded.lock().entry(digest).or_default().clone();
        let outcome = cell
            .get_or_try_init(|| Box::pin(self.first_load(digest, read)))
            .await
            .cloned();
        if outcome.is_err() {
            drop(cell);
            self.0
                .loaded
                .lock()
                .retain(|_, cell| cell.initialized() || Arc::strong_count(cell) > 1);
        }
        outcome
    }

    /// Whether loading the component will only have to map a file.
    pub fn is_compiled(&self, digest: Digest) -> bool {
        self.0.cache.path(digest).exists()
    }

    /// Fills the cache for a component that ships with the program, and loads nothing. Blocks.
    pub fn precompile(&self, bytes: &[u8]) -> Result<(), Error> {
        let compile = || self.0.compile(bytes);
        self.0
            .cache
            .get_or_compile(Digest::of(bytes), compile)
            .map(drop)
    }

    /// Forgets the components that `keep` does not want. Each is unloaded once nobody holds it.
    pub fn retain(&self, mut keep: impl FnMut(&Digest) -> bool) {
        self.0.loaded.lock().retain(|digest, _| keep(digest));
    }

    /// Forgets the components that were loaded only to be checked. Their first use maps them again.
    pub fn unload_unused(&self) {
        let is_used = |component: &Arc<Component>| component.is_used.load(Ordering::Relaxed);
        self.0
            .loaded
            .lock()
            .retain(|_, cell| cell.get().is_none_or(is_used));
    }

    /// Forgets a component, and removes its compiled code from the disk. Blocks.
    pub fn discard(&self, digest: Digest) {
        self.retain(|known| *known != digest);
        self.0.cache.remove(digest);
    }

    async fn first_load(
        &self,
        digest: Digest,
        read: impl FnOnce() -> io::Result<Vec<u8>> + Send + 'static,
    ) -> Result<Arc<Component>, Error> {
        let shared = self.0.clone();
        let linked = tokio::task::spawn_blocking(move || shared.link(digest, read))
            .await
            .map_err(Error::host)??;
        let component = Arc::new(Component::new(self.0.runtime.clone(), digest, linked));
        component.try_out().await?;
        Ok(component)
    }
}

impl Shared {
    fn link(
        &self,
        digest: Digest,
        read: impl FnOnce() -> io::Result<Vec<u8>>,
    ) -> Result<Linked, Error> {
        let component = self.cache.get_or_compile(digest, || {
            let bytes = read().map_err(|source| Error::Read { digest, source })?;
            let actual = Digest::of(&bytes);
            if actual != digest {
                return Err(Error::Refused(format!(
                    "its bytes have the digest {actual}, not {digest}: upload it again"
                )));
            }
            let component = self.compile(&bytes)?;
            self.offer.link(&component)?;
            Ok(component)
        })?;
        self.offer.link(&component)
    }

    fn compile(&self, bytes: &[u8]) -> Result<wasmtime::component::Component, Error> {
        if bytes.starts_with(CORE_MODULE_HEADER) {
            return Err(Error::Refused(
                "it is a core Wasm module, not a component: build it for wasm32-wasip2".into(),
            ));
        }
        if !bytes.starts_with(b"\0asm") {
            return Err(Error::Refused(
                "it is not WebAssembly: give the .wasm file of a build for wasm32-wasip2".into(),
            ));
        }
        // A pool of its own, whose threads end with it. Rayon's global pool would stay for good.
        let threads = rayon::ThreadPoolBuilder::new()
            .thread_name(|_| "plugin-compile".into())
            .build()
            .map_err(Error::host)?;
        threads
            .install(|| wasmtime::component::Component::from_binary(&self.runtime.engine, bytes))
            .map_err(|error| {
                Error::Refused(format!(
                    "it is not a valid component within the limits: {error:#}"
                ))
            })
    }
}
