//! One running copy of a component.

use std::pin::pin;

use wasmtime::component::InstancePre;
use wasmtime::{Store, UpdateDeadline};

use crate::guest::{MAX_HANDLES, Scope};
use crate::meter::Meter;
use crate::stderr::Tail;
use crate::{Error, Guest, LIMITS, World};

/// The first tick may come at once, so a slice lasts between one and two.
const TICKS_PER_SLICE: u64 = 2;

/// `E` is the interface that it exports. After an error or a cancelled call, it must be dropped.
pub(crate) struct Instance<E> {
    store: Store<Guest>,
    exports: E,
    world: World,
    stderr: Tail,
    initial_memory: usize,
}

pub(crate) type Exports<'a, E> =
    &'a (dyn Fn(&mut Store<Guest>, &wasmtime::component::Instance) -> wasmtime::Result<E> + Sync);

impl<E> Instance<E> {
    pub async fn start(
        meter: &Meter,
        world: World,
        linked: &InstancePre<Guest>,
        scope: Option<Scope>,
        exports: Exports<'_, E>,
    ) -> Result<Box<Self>, Error> {
        let stderr = Tail::default();
        let mut store = Store::new(linked.engine(), Guest::new(scope, stderr.clone()));
        store.limiter(|guest| &mut guest.memory);
        store.set_hostcall_fuel(LIMITS.output_bytes);
        store.set_max_component_handles(MAX_HANDLES);
        store.set_epoch_deadline(TICKS_PER_SLICE);
        // Tokio's own yield, unlike a plain wake, lets it look at sockets and timers first.
        store.epoch_deadline_callback(|_| {
            Ok(UpdateDeadline::YieldCustom(
                TICKS_PER_SLICE,
                Box::pin(tokio::task::yield_now()),
            ))
        });
        let outcome = meter
            .run(world, pin!(linked.instantiate_async(&mut store)))
            .await;
        let instance = conclude(outcome, world, &stderr)?;
        let exports =
            exports(&mut store, &instance).map_err(|error| crate::link::mismatch(world, &error))?;
        let initial_memory = store.data().memory.bytes;
        Ok(Box::new(Self {
            store,
            exports,
            world,
            stderr,
            initial_memory,
        }))
    }

    pub async fn call<'a, T, F>(
        &'a mut self,
        meter: &Meter,
        call: impl FnOnce(&'a E, &'a mut Store<Guest>) -> F,
    ) -> Result<T, Error>
    where
        F: Future<Output = wasmtime::Result<T>>,
    {
        self.stderr.clear();
        self.store.set_epoch_deadline(TICKS_PER_SLICE);
        let outcome = meter
            .run(self.world, pin!(call(&self.exports, &mut self.store)))
            .await;
        conclude(outcome, self.world, &self.stderr)
    }

    pub fn has_grown(&self) -> bool {
        self.store.data().memory.bytes - self.initial_memory > LIMITS.warm_growth_bytes
    }
}

fn conclude<T>(
    outcome: Option<wasmtime::Result<T>>,
    world: World,
    stderr: &Tail,
) -> Result<T, Error> {
    match outcome {
        Some(result) => result.map_err(|error| Error::of_call(&error, stderr.text())),
        None => Err(Error::Timeout {
            limit: world.time_limit(),
            stderr: stderr.text(),
        }),
    }
}
