//! What the host keeps for one instance.

use std::any::Any;
use std::sync::Arc;

use wasmtime::ResourceLimiter;
use wasmtime::component::ResourceTable;
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};

use crate::stderr::Tail;
use crate::{Error, LIMITS, Stderr, wasi};

pub(crate) const MAX_HANDLES: usize = 4096;

pub(crate) type Scope = Arc<dyn Any + Send + Sync>;

/// The data of a plugin's store, which capabilities are linked against.
pub struct Guest {
    scope: Option<Scope>,
    /// Made on first use, which most calls never come to.
    wasi: Option<WasiCtx>,
    handles: ResourceTable,
    stderr: Tail,
    pub(crate) memory: Memory,
}

impl Guest {
    pub(crate) fn new(scope: Option<Scope>, stderr: Tail) -> Self {
        let mut handles = ResourceTable::new();
        handles.set_max_capacity(MAX_HANDLES);
        Self {
            scope,
            wasi: None,
            handles,
            stderr,
            memory: Memory::default(),
        }
    }

    /// What `Component::drive` or `run` was given. There is none while a plugin is loaded or describes itself.
    pub fn scope(&self) -> Option<&Arc<dyn Any + Send + Sync>> {
        self.scope.as_ref()
    }
}

impl WasiView for Guest {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        let ctx = self
            .wasi
            .get_or_insert_with(|| wasi::context(self.stderr.clone()));
        WasiCtxView {
            ctx,
            table: &mut self.handles,
        }
    }
}

/// The sum of an instance's linear memories.
#[derive(Default)]
pub(crate) struct Memory {
    pub bytes: usize,
}

impl ResourceLimiter for Memory {
    /// Traps at the limit. A refusal would end in an abort that does not say why.
    fn memory_growing(
        &mut self,
        current: usize,
        desired: usize,
        _: Option<usize>,
    ) -> wasmtime::Result<bool> {
        self.bytes = self.bytes.saturating_add(desired.saturating_sub(current));
        if self.bytes > LIMITS.memory_bytes {
            return Err(Error::Memory {
                stderr: Stderr::default(),
            }
            .into());
        }
        Ok(true)
    }

    /// The pool bounds tables.
    fn table_growing(&mut self, _: usize, _: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        Ok(true)
    }
}
