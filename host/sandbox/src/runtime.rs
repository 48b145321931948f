//! The engine, and what all components share.

use std::sync::Arc;

use tokio::sync::Semaphore;
use wasmtime::{Config, Enabled, Engine, PoolingAllocationConfig};

use crate::meter::Meter;
use crate::tenants::Tenants;
use crate::{Error, LIMITS, World};

const MEMORIES_PER_COMPONENT: u32 = 4;
const TABLES_PER_COMPONENT: u32 = 8;
/// componentize-py links each native library as a module of its own.
const MODULES_PER_COMPONENT: u32 = 128;
const TABLE_ELEMENTS: usize = 50_000;
/// Room on a plugin's stack for the host functions that it calls.
const HOST_STACK_BYTES: usize = 1 << 20;
/// The most written memory that is reset in place. The rest goes back to the kernel.
const RESET_BYTES: usize = 512 << 10;
const WARM_SLOTS: u32 = 16;

pub(crate) struct Runtime {
    pub engine: Engine,
    pub meter: Meter,
    pub tenants: Tenants,
    slots: [Arc<Semaphore>; World::ALL.len()],
}

impl Runtime {
    pub fn start() -> Result<Self, Error> {
        let engine = Engine::new(&config()).map_err(Error::host)?;
        Ok(Self {
            meter: Meter::start(engine.clone()).map_err(Error::host)?,
            engine,
            tenants: Tenants::default(),
            slots: World::ALL.map(|_| Arc::new(Semaphore::new(LIMITS.calls_per_world))),
        })
    }

    pub fn slots(&self, world: World) -> &Arc<Semaphore> {
        &self.slots[world as usize]
    }
}

fn config() -> Config {
    let mut config = Config::new();
    config
        .allocation_strategy(pool())
        .epoch_interruption(true)
        .max_wasm_stack(LIMITS.stack_bytes)
        .async_stack_size(LIMITS.stack_bytes + HOST_STACK_BYTES)
        // A recorded call replays exactly, on any processor.
        .cranelift_nan_canonicalization(true)
        .relaxed_simd_deterministic(true)
        // Errors show no frames, so the tables for them need not be made or mapped.
        .wasm_backtrace_max_frames(None)
        .generate_address_map(false)
        .native_unwind_info(false);
    config
}

/// Large enough for the largest allowed component in every slot, so a call that has a slot never finds it empty.
/// It costs address space only.
fn pool() -> PoolingAllocationConfig {
    let instances = (World::ALL.len() * LIMITS.calls_per_world + LIMITS.warm_instances) as u32;
    let mut pool = PoolingAllocationConfig::new();
    pool.total_component_instances(instances)
        .total_stacks(instances)
        .max_core_instances_per_component(MODULES_PER_COMPONENT)
        .total_core_instances(instances * MODULES_PER_COMPONENT)
        .max_memories_per_component(MEMORIES_PER_COMPONENT)
        .max_memories_per_module(MEMORIES_PER_COMPONENT)
        .total_memories(instances * MEMORIES_PER_COMPONENT)
        .max_memory_size(LIMITS.memory_bytes)
        .max_tables_per_component(TABLES_PER_COMPONENT)
        .max_tables_per_module(TABLES_PER_COMPONENT)
        .total_tables(instances * TABLES_PER_COMPONENT)
        .table_elements(TABLE_ELEMENTS);
    // Page faults are most of a fresh instance's cost. Where the kernel can tell which pages a call
    // wrote, only those are reset, and they stay mapped for the next.
    if PoolingAllocationConfig::is_pagemap_scan_available() {
        pool.pagemap_scan(Enabled::Yes)
            .linear_memory_keep_resident(RESET_BYTES)
            .table_keep_resident(RESET_BYTES)
            .max_unused_warm_slots(WARM_SLOTS);
    }
    pool
}
