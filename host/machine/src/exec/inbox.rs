//! Init's reading end of its socket, which keeps the descriptors that come with the orders.

use std::io::{self, IoSliceMut, Read};
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::sync::mpsc::{self, Receiver, Sender};

use rustix::net::{RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, recvmsg};

pub struct Inbox {
    socket: UnixStream,
    files: Sender<OwnedFd>,
}

impl Inbox {
    pub fn new(socket: UnixStream) -> (Self, Receiver<OwnedFd>) {
        let (files, received) = mpsc::channel();
        (Self { socket, files }, received)
    }
}

impl Read for Inbox {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut control = RecvAncillaryBuffer::new(&mut space);
        let buffers = &mut [IoSliceMut::new(buffer)];
        let received = recvmsg(&self.socket, buffers, &mut control, RecvFlags::CMSG_CLOEXEC)?;
        for message in control.drain() {
            if let RecvAncillaryMessage::ScmRights(files) = message {
                files.for_each(|file| drop(self.files.send(file)));
            }
        }
        Ok(received.bytes)
    }
}
