//! The ways in which a test plugin misbehaves.

use std::hash::{BuildHasher, RandomState};
use std::hint::black_box;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, UNIX_EPOCH};

use setpoint_sdk::prelude::*;

const MIB: usize = 1 << 20;

#[derive(Deserialize, JsonSchema)]
pub struct Settings {
    pub mode: Mode,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    Behave,
    Loop,
    Trap,
    Exit,
    /// Allocates without end.
    Memory,
    Recurse,
    /// Answers with more than the limit on output.
    Flood,
    /// Answers with what fits the interface and makes no sense.
    Garbage,
    /// Returns a failure.
    Fail,
    /// Sleeps for an hour, again and again.
    Sleep,
    /// Prints a great deal, then traps.
    Shout,
    /// Says how many calls this instance has had.
    Count,
    /// Like `count`, and keeps 32 MiB.
    Grow,
    /// Says what it can learn of the world through WASI.
    Look,
}

/// Misbehaves, or returns the text that the plugin should answer with.
pub fn act(mode: Mode) -> Result<Option<String>, Failure> {
    static CALLS: AtomicU32 = AtomicU32::new(0);
    let calls = CALLS.fetch_add(1, Ordering::Relaxed) + 1;
    Ok(match mode {
        Mode::Behave | Mode::Garbage => None,
        Mode::Loop => loop {
            black_box(());
        },
        Mode::Trap => panic!("asked to trap"),
        Mode::Exit => std::process::exit(1),
        Mode::Memory => loop {
            hold(8 * MIB);
        },
        Mode::Recurse => Some(recurse(0).to_string()),
        Mode::Flood => Some("x".repeat(9 * MIB)),
        Mode::Fail => return Err(Failure::new("Asked", "asked to fail")),
        Mode::Sleep => loop {
            std::thread::sleep(Duration::from_secs(3600));
        },
        Mode::Shout => {
            (0..100).for_each(|_| eprintln!("\x1b[31m{}", "a".repeat(1000)));
            panic!("last words")
        }
        Mode::Count => Some(calls.to_string()),
        Mode::Grow => {
            hold(32 * MIB);
            Some(calls.to_string())
        }
        Mode::Look => Some(look().to_string()),
    })
}

fn hold(bytes: usize) {
    black_box(Vec::<u8>::with_capacity(bytes).leak());
}

fn recurse(depth: u64) -> u64 {
    if black_box(depth) == u64::MAX {
        0
    } else {
        black_box(recurse(depth + 1)) + 1
    }
}

fn look() -> Value {
    json!({
        "time": UNIX_EPOCH.elapsed().ok().map(|time| time.as_secs()),
        "random": RandomState::new().hash_one(0),
        "variables": std::env::vars().count(),
        "files": std::fs::read_dir("/").is_ok() || std::fs::read_dir(".").is_ok(),
        "sockets": std::net::TcpListener::bind("127.0.0.1:0").is_ok(),
    })
}
