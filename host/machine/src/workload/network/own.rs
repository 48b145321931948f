//! Changes of the host's own addresses. To be used from threads that are on the host's network.

use std::io;

use rustix::net::netlink::SocketAddrNetlink;
use rustix::net::{AddressFamily, SocketFlags, SocketType};
use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe::Receiver;

/// The kernel's word that the host has gained or lost an IPv4 address.
pub struct Changes(Receiver);

impl Changes {
    pub fn subscribe() -> io::Result<Self> {
        let flags = SocketFlags::NONBLOCK | SocketFlags::CLOEXEC;
        let socket =
            rustix::net::socket_with(AddressFamily::NETLINK, SocketType::RAW, flags, None)?;
        let groups = SocketAddrNetlink::new(0, libc::RTMGRP_IPV4_IFADDR as u32);
        rustix::net::bind(&socket, &groups)?;
        Receiver::from_owned_fd_unchecked(socket).map(Self)
    }

    /// An error means that news was lost, which is news too.
    pub async fn next(&mut self) {
        // Each read is one message, cut short. One that did not fill the buffer would be taken for the last.
        let _ = self.0.read(&mut [0; 8]).await;
    }
}
