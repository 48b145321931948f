//! Where the server's log goes.

use std::io::IsTerminal;

use tracing_subscriber::EnvFilter;

/// `SETPOINT_LOG` chooses what is logged, such as `debug` or `setpoint_engine=trace`.
pub fn start() {
    let filter =
        EnvFilter::try_from_env("SETPOINT_LOG").unwrap_or_else(|_| "warn,setpoint=info".into());
    let is_terminal = std::io::stderr().is_terminal();
    tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_ansi(is_terminal)
        .with_writer(std::io::stderr)
        .init();
}
