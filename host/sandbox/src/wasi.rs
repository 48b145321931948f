//! A WASI that lets ordinary components load, and gives them nothing.

use std::time::Duration;

use wasmtime::component::{HasSelf, Linker, Resource};
use wasmtime_wasi::clocks::WasiClocksView;
use wasmtime_wasi::p2::DynPollable;
use wasmtime_wasi::p2::bindings::clocks::monotonic_clock;
use wasmtime_wasi::{Deterministic, HostWallClock, WasiCtx};

use crate::Guest;
use crate::stderr::Tail;

const MAX_RANDOM_BYTES: u64 = 64 * 1024;

pub(crate) fn link(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
    wasmtime_wasi::p2::add_to_linker_async(linker)?;
    linker.allow_shadowing(true);
    monotonic_clock::add_to_linker::<_, HasSelf<Guest>>(linker, |guest| guest)?;
    linker.allow_shadowing(false);
    Ok(())
}

pub(crate) fn context(stderr: Tail) -> WasiCtx {
    // Varied bytes, since code that draws until it likes the number would spin on a constant.
    let random = || {
        Deterministic::new(
            (0..251u8)
                .map(|n| n.wrapping_mul(167).wrapping_add(13))
                .collect(),
        )
    };
    WasiCtx::builder()
        .stdout(stderr.clone())
        .stderr(stderr)
        .wall_clock(Stopped)
        .secure_random(random())
        .insecure_random(random())
        .insecure_random_seed(0)
        .max_random_size(MAX_RANDOM_BYTES)
        .allow_tcp(false)
        .allow_udp(false)
        .allow_ip_name_lookup(false)
        .build()
}

struct Stopped;

impl HostWallClock for Stopped {
    fn resolution(&self) -> Duration {
        Duration::from_nanos(1)
    }

    fn now(&self) -> Duration {
        Duration::ZERO
    }
}

/// Time stands still and every sleep is over at once. So a pure plugin has nothing to wait for,
/// and a limit on its processor time is all that it takes to end it.
impl monotonic_clock::Host for Guest {
    fn now(&mut self) -> wasmtime::Result<u64> {
        Ok(0)
    }

    fn resolution(&mut self) -> wasmtime::Result<u64> {
        Ok(1)
    }

    fn subscribe_instant(&mut self, _: u64) -> wasmtime::Result<Resource<DynPollable>> {
        self.subscribe_duration(0)
    }

    fn subscribe_duration(&mut self, _: u64) -> wasmtime::Result<Resource<DynPollable>> {
        self.clocks().subscribe_duration(0)
    }
}
