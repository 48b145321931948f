//! The commands that init has started beside the app. Only init's main thread waits for children.

use std::collections::HashMap;
use std::io;
use std::os::fd::OwnedFd;
use std::path::PathBuf;
use std::process::{Child, Command};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};

use parking_lot::Mutex;
use rustix::io::Errno;
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, WaitOptions, WaitStatus};
use rustix::process::{kill_process_group, wait, waitid};

use super::session;

pub struct Sessions {
    dir: PathBuf,
    env: Vec<(String, String)>,
    /// Each leads a process group. While this is locked, no child is reaped.
    running: Mutex<HashMap<Pid, Sender<WaitStatus>>>,
}

impl Sessions {
    pub fn new(dir: PathBuf, env: Vec<(String, String)>) -> Arc<Self> {
        let running = Mutex::default();
        Arc::new(Self { dir, env, running })
    }

    pub fn serve(self: &Arc<Self>, client: OwnedFd) {
        let sessions = self.clone();
        _ = std::thread::Builder::new().spawn(move || session::serve(&sessions, client.into()));
    }

    /// The program as the app would start it.
    pub(super) fn command(&self, program: &str, path: &[String]) -> Command {
        let own = self.env.iter().rfind(|(name, _)| name == "PATH");
        let path: Vec<_> = path
            .iter()
            .map(|folder| self.dir.join(folder).display().to_string())
            .chain(own.map(|(_, path)| path.clone()))
            .collect();
        let mut command = Command::new(program);
        command
            .current_dir(&self.dir)
            .env_clear()
            .env("TERM", "xterm")
            .envs(self.env.iter().cloned())
            .env("PATH", path.join(":"));
        command
    }

    pub(super) fn spawn(&self, mut command: Command) -> io::Result<(Child, Receiver<WaitStatus>)> {
        let mut running = self.running.lock();
        let child = command.spawn()?;
        let (sender, status) = mpsc::channel();
        running.insert(Pid::from_child(&child), sender);
        Ok((child, status))
    }

    /// Says whether the command still ran.
    pub(super) fn signal(&self, leader: Pid, signal: Signal) -> bool {
        let running = self.running.lock();
        running.contains_key(&leader) && kill_process_group(leader, signal).is_ok()
    }

    /// An interactive shell ignores SIGTERM, and would hold up the app's end.
    pub fn hang_up(&self) {
        for leader in self.running.lock().keys() {
            _ = kill_process_group(*leader, Signal::HUP);
        }
    }

    /// Waits for any child to end; none when no child is left.
    pub fn reap(&self) -> Option<(Pid, WaitStatus)> {
        loop {
            match waitid(WaitId::All, WaitIdOptions::EXITED | WaitIdOptions::NOWAIT) {
                Ok(_) | Err(Errno::INTR) => {}
                Err(_) => return None,
            }
            let mut running = self.running.lock();
            if let Ok(Some((pid, status))) = wait(WaitOptions::NOHANG) {
                if let Some(session) = running.remove(&pid) {
                    _ = session.send(status);
                }
                return Some((pid, status));
            }
        }
    }
}
