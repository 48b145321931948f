//! The API's socket and certificate.

use std::io::ErrorKind;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::path::Path;
use std::sync::Arc;

use rustls::ServerConfig;
use setpoint_gateway::Authority;
use tokio::net::{TcpListener, TcpSocket};

use super::Flags;
use crate::Error;

/// Room for every watcher to reconnect at once after a restart.
const BACKLOG: u32 = 4096;

pub struct Listener {
    pub socket: TcpListener,
    pub tls: Option<Arc<ServerConfig>>,
    /// How a client on this machine reaches it.
    pub url: String,
    /// How another replica does.
    pub advertised: String,
}

impl Listener {
    pub async fn bind(flags: &Flags, data_dir: &Path) -> Result<Self, Error> {
        let listen = flags.listen;
        let bind = || {
            let socket = if listen.is_ipv4() {
                TcpSocket::new_v4()
            } else {
                TcpSocket::new_v6()
            }?;
            socket.set_reuseaddr(true)?;
            socket.bind(listen)?;
            let socket = socket.listen(BACKLOG)?;
            Ok::<_, std::io::Error>((socket.local_addr()?, socket))
        };
        let (mut address, socket) = bind().map_err(|error| match error.kind() {
            ErrorKind::AddrInUse => Error::Failed(format!("the API's address {listen} is already in use: stop what listens there, or choose another with --listen")),
            _ => Error::cannot(format!("listen on {listen}"))(error),
        })?;
        match address {
            SocketAddr::V4(_) if address.ip().is_unspecified() => {
                address.set_ip(Ipv4Addr::LOCALHOST.into())
            }
            SocketAddr::V6(_) if address.ip().is_unspecified() => {
                address.set_ip(Ipv6Addr::LOCALHOST.into())
            }
            _ => {}
        }
        let authority = Authority::open(data_dir)?;
        let host = rustix::system::uname()
            .nodename()
            .to_string_lossy()
            .to_lowercase();
        let advertised = match &flags.advertise {
            Some((host, port)) => format!("{host}:{port}"),
            None if listen.ip().is_unspecified() => format!("{host}:{}", address.port()),
            None => address.to_string(),
        };
        let tls = (flags.tls || !listen.ip().is_loopback()).then(|| {
            let mut names = vec![
                "localhost".into(),
                "127.0.0.1".into(),
                "::1".into(),
                address.ip().to_string(),
                flags.domain.clone(),
            ];
            names.extend(Some(host).filter(|host| setpoint_model::is_dns_subdomain(host)));
            names.extend(flags.tls_name.iter().cloned());
            let unbracketed =
                |(host, _): &(url::Host, u16)| host.to_string().replace(['[', ']'], "");
            names.extend(flags.advertise.as_ref().map(unbracketed));
            names.sort();
            names.dedup();
            authority.server_config(names)
        });
        let scheme = if tls.is_some() { "https" } else { "http" };
        Ok(Self {
            socket,
            tls,
            url: format!("{scheme}://{address}"),
            advertised: format!("{scheme}://{advertised}"),
        })
    }
}
