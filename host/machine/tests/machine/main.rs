//! Drives the real machine process, which is this test program started as `machine`.

mod checkouts;
mod firewall;
mod isolation;
mod jobs;
mod lifecycle;
mod processes;
mod rig;
mod toolchains;

use std::process::ExitCode;

/// Runs before the test harness, as the real binary's dispatch runs before its runtime.
#[allow(unsafe_code)]
#[used]
#[unsafe(link_section = ".init_array")]
static DISPATCH: extern "C" fn() = {
    extern "C" fn dispatch() {
        let args: Vec<String> = std::env::args().collect();
        if args.len() > 2 && args[1] == "machine" && !args[2].starts_with('-') {
            // SAFETY: this only does what Rust's own start-up would have done.
            unsafe { libc::signal(libc::SIGPIPE, libc::SIG_IGN) };
            let failed = setpoint_machine::main(&args[2..]) != ExitCode::SUCCESS;
            std::process::exit(failed.into());
        }
    }
    dispatch
};
