//! Destinations that may also be syslog servers, and connections to those.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use rustls::pki_types::ServerName;
use setpoint_model::Egress;
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;
use url::{Host, Url};

use crate::destination::resolve;
use crate::{Error, check};

/// The ports that IANA gives to syslog over TCP, and over TLS.
const PORTS: [u16; 2] = [601, 6514];

pub enum Destination {
    Http(Url),
    Syslog(SyslogServer),
}

pub struct SyslogServer {
    host: Host,
    port: u16,
    pub has_tls: bool,
}

impl Destination {
    /// Refuses what [`check`] does.
    pub fn parse(text: &str, egress: &Egress) -> Result<Self, Error> {
        let url = Url::parse(text).map_err(|_| Error::Drain)?;
        let has_tls = match url.scheme() {
            "http" | "https" => return check(&url, egress).map(|()| Self::Http(url)),
            "syslog" => false,
            "syslog+tls" => true,
            _ => return Err(Error::Drain),
        };
        if !matches!(url.path(), "" | "/") || url.query().is_some() {
            return Err(Error::Drain);
        }
        // Only under a scheme that it knows does the parser read every spelling of an address.
        let known = Url::parse(&format!("http://{}", url.authority())).map_err(|_| Error::Drain)?;
        check(&known, egress)?;
        Ok(Self::Syslog(SyslogServer {
            host: known.host().ok_or(Error::Drain)?.to_owned(),
            port: url.port().unwrap_or(PORTS[usize::from(has_tls)]),
            has_tls,
        }))
    }
}

impl SyslogServer {
    pub async fn connect(&self, egress: &Egress) -> io::Result<TcpStream> {
        let addresses: Vec<SocketAddr> = match &self.host {
            Host::Ipv4(address) => vec![(*address, self.port).into()],
            Host::Ipv6(address) => vec![(*address, self.port).into()],
            Host::Domain(name) => {
                (resolve(name, self.port, egress).await).map_err(io::Error::other)?
            }
        };
        TcpStream::connect(&addresses[..]).await
    }

    pub async fn secure(&self, stream: TcpStream) -> io::Result<TlsStream<TcpStream>> {
        let name = match self.host.clone() {
            Host::Ipv4(address) => ServerName::from(address),
            Host::Ipv6(address) => ServerName::from(address),
            Host::Domain(name) => ServerName::try_from(name).map_err(io::Error::other)?,
        };
        let connector = TlsConnector::from(Arc::new(crate::client::tls(None)));
        connector.connect(name, stream).await
    }
}
