//! A way to a running workload's init for others than its unit.

use std::collections::HashMap;
use std::io::{self, IoSlice};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags, Shutdown};

use super::init::Order;
use crate::error::{Error, Result};
use crate::wire::{self, Key};

/// A second handle on init's socket. An order is short enough to be written whole or not at all.
pub struct Door(OwnedFd);

#[derive(Default)]
pub struct Doors(Mutex<HashMap<Key, Weak<Door>>>);

impl Doors {
    /// It is found for as long as the answer is kept.
    pub fn add(&self, key: &Key, init: impl AsFd) -> io::Result<Arc<Door>> {
        let door = Arc::new(Door(init.as_fd().try_clone_to_owned()?));
        let mut doors = self.0.lock();
        doors.retain(|_, door| door.strong_count() > 0);
        doors.insert(key.clone(), Arc::downgrade(&door));
        Ok(door)
    }

    pub fn find(&self, key: &Key) -> Result<Arc<Door>> {
        let door = self.0.lock().get(key).and_then(Weak::upgrade);
        door.ok_or_else(|| Error::NotFound(format!("{} is not running now", key.name)))
    }
}

impl Door {
    /// Hands init a socket, on which it serves one [`crate::exec`] session.
    pub fn exec(&self, client: BorrowedFd<'_>) -> io::Result<()> {
        self.send(&Order::Exec, &[client])
    }

    pub fn terminate(&self) {
        let _ = self.send(&Order::Terminate, &[]);
    }

    pub fn kill(&self) {
        let _ = rustix::net::shutdown(&self.0, Shutdown::Write);
    }

    fn send(&self, order: &Order, files: &[BorrowedFd<'_>]) -> io::Result<()> {
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut control = SendAncillaryBuffer::new(&mut space);
        if !files.is_empty() {
            control.push(SendAncillaryMessage::ScmRights(files));
        }
        let line = wire::encode(order)?;
        let line = [IoSlice::new(&line)];
        rustix::net::sendmsg(&self.0, &line, &mut control, SendFlags::NOSIGNAL)?;
        Ok(())
    }
}
