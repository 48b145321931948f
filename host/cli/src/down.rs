//! `setpoint down`: stops the server and every workload, and keeps the data.

use std::path::Path;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, PidfdFlags, Signal, pidfd_open, pidfd_send_signal};
use setpoint_client::ServerInfo;

use crate::Error;
use crate::data_dir::DataDir;
use crate::serve::Storage;

/// How long a server has to end after each signal.
const PATIENCE: Timespec = Timespec {
    tv_sec: 15,
    tv_nsec: 0,
};

pub async fn run(storage: Storage) -> Result<(), Error> {
    let data_dir = storage.data_dir()?;
    if !data_dir.exists() {
        eprintln!("Nothing runs in {}.", data_dir.display());
        return Ok(());
    }
    while let Some(server) = DataDir::holder(&data_dir) {
        stop(server, &data_dir)?;
    }
    // Held to the end, so that no server starts a machine while this one stops.
    let folder = DataDir::lock(&data_dir)?;
    _ = std::fs::remove_file(folder.path.join(ServerInfo::FILE));
    setpoint_machine::shutdown(&folder.path).await?;
    eprintln!("Stopped. The data stays in {}.", folder.path.display());
    Ok(())
}

fn stop(server: Pid, data_dir: &Path) -> Result<(), Error> {
    let action = format!("stop the server (pid {})", server.as_raw_pid());
    let opened = pidfd_open(server, PidfdFlags::empty());
    // It may have ended since, and its pid gone to another process.
    if DataDir::holder(data_dir) != Some(server) {
        return Ok(());
    }
    let process = opened.map_err(Error::cannot(&action))?;
    for signal in [Signal::TERM, Signal::KILL] {
        _ = pidfd_send_signal(&process, signal);
        _ = pidfd_send_signal(&process, Signal::CONT);
        let ended = &mut [PollFd::new(&process, PollFlags::IN)];
        if poll(ended, Some(&PATIENCE)) == Ok(1) {
            return Ok(());
        }
    }
    Err(Error::cannot(action)("it does not end, even on SIGKILL"))
}
