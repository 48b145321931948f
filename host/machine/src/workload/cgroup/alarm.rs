//! Tells when the kernel has killed one of a workload's processes for memory, though others live on.

use std::io;
use std::os::fd::AsRawFd;
use std::time::Duration;

use rustix::event::{EventfdFlags, eventfd};
use tokio::net::unix::pipe::Receiver;

use super::group::Group;

/// The kernel rings first and kills after.
const KILL_TIME: Duration = Duration::from_millis(200);

/// Only on v1. v2 is told to kill the whole group instead.
#[derive(Default)]
pub struct Alarm(Option<Receiver>);

impl Alarm {
    pub fn set(group: &Group) -> io::Result<Self> {
        group.write("memory.oom.group", 1)?;
        let file = group.path.join("memory.oom_control");
        let Some(control) = group.parents.iter().find_map(|it| it.open(&file).ok()) else {
            return Ok(Self(None));
        };
        let bell = eventfd(0, EventfdFlags::CLOEXEC | EventfdFlags::NONBLOCK)?;
        let order = format!("{} {}", bell.as_raw_fd(), control.as_raw_fd());
        group.write("cgroup.event_control", order)?;
        Ok(Self(Some(Receiver::from_owned_fd_unchecked(bell)?)))
    }

    /// Also for a shortage of the namespace that cost another workload its life. May be cancelled.
    pub async fn rung(&self) {
        if let Some(bell) = &self.0
            && bell.readable().await.is_ok()
        {
            tokio::time::sleep(KILL_TIME).await;
            while bell.try_read(&mut [0; 8]).is_ok() {}
            return;
        }
        std::future::pending().await
    }
}
