//! The host's own addresses. To be used from threads that are on the host's network.

use std::io;
use std::net::{IpAddr, Ipv4Addr};

use rustix::net::netlink::SocketAddrNetlink;
use rustix::net::{AddressFamily, SocketFlags, SocketType};
use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe::Receiver;

/// In order, each once.
#[allow(unsafe_code)]
pub fn own_addresses() -> io::Result<Vec<IpAddr>> {
    let (mut first, mut all) = (std::ptr::null_mut(), Vec::new());
    // SAFETY: the list is read only between the calls that make and free it, and each address is read as
    // the type that its family names.
    unsafe {
        if libc::getifaddrs(&mut first) != 0 {
            return Err(io::Error::last_os_error());
        }
        let mut next = first;
        while let Some(entry) = next.as_ref() {
            match entry.ifa_addr.as_ref().map(|it| i32::from(it.sa_family)) {
                Some(libc::AF_INET) => {
                    let address = entry.ifa_addr.cast::<libc::sockaddr_in>().read_unaligned();
                    all.push(Ipv4Addr::from(u32::from_be(address.sin_addr.s_addr)).into());
                }
                Some(libc::AF_INET6) => {
                    let address = entry.ifa_addr.cast::<libc::sockaddr_in6>().read_unaligned();
                    all.push(IpAddr::from(address.sin6_addr.s6_addr));
                }
                _ => {}
            }
            next = entry.ifa_next;
        }
        libc::freeifaddrs(first);
    }
    all.sort();
    all.dedup();
    Ok(all)
}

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
