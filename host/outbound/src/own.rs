//! The host's own addresses. To be used from threads that are on the host's network.

use std::io;
use std::net::{IpAddr, Ipv4Addr};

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
