//! Advances the engine's epoch while plugins run, and sleeps while none does.

use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::thread::{self, Thread};
use std::time::Duration;

use wasmtime::Engine;

const TICK: Duration = Duration::from_millis(1);
/// Ticks between two looks at whether to sleep, so that a stream of short calls seldom pays for a wake-up.
const TICKS_PER_LOOK: u32 = 8;

pub(crate) struct Ticker {
    state: Arc<State>,
    thread: Thread,
}

#[derive(Default)]
struct State {
    running: AtomicUsize,
    /// Whether any plugin began to run since the last look.
    wanted: AtomicBool,
    stopped: AtomicBool,
}

impl Ticker {
    pub fn start(engine: Engine) -> io::Result<Self> {
        let state = Arc::new(State::default());
        let shared = state.clone();
        let thread = thread::Builder::new()
            .name("plugin-ticker".into())
            .spawn(move || shared.tick(&engine))?;
        Ok(Self {
            state,
            thread: thread.thread().clone(),
        })
    }

    /// The epoch advances for as long as `work` runs.
    pub fn during<T>(&self, work: impl FnOnce() -> T) -> T {
        self.state.running.fetch_add(1, SeqCst);
        let _running = Running(&self.state);
        if !self.state.wanted.load(SeqCst) {
            self.state.wanted.store(true, SeqCst);
            self.thread.unpark();
        }
        work()
    }
}

impl State {
    fn tick(&self, engine: &Engine) {
        while !self.stopped.load(SeqCst) {
            if !self.wanted.swap(false, SeqCst) && self.running.load(SeqCst) == 0 {
                thread::park();
                continue;
            }
            for _ in 0..TICKS_PER_LOOK {
                thread::sleep(TICK);
                engine.increment_epoch();
            }
        }
    }
}

struct Running<'a>(&'a State);

impl Drop for Running<'_> {
    fn drop(&mut self) {
        self.0.running.fetch_sub(1, SeqCst);
    }
}

impl Drop for Ticker {
    fn drop(&mut self) {
        self.state.stopped.store(true, SeqCst);
        self.thread.unpark();
    }
}
