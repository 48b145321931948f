//! Destinations that may also be syslog servers, and connections to those.

use std::io;
use std::sync::Arc;

use rustls::pki_types::ServerName;
use setpoint_model::Egress;
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;
use url::{Host, Url};

use crate::destination::resolve;
use crate::{Error, permit};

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
    /// Refuses what [`permit`] does.
    pub fn parse(text: &str, egress: Egress) -> Result<Self, Error> {
        let url = Url::parse(text).map_err(|_| Error::Drain)?;
        let has_tls = match url.scheme() {
            "http" | "https" => return permit(&url, egress).map(|_| Self::Http(url)),
            "syslog" => false,
            "syslog+tls" => true,
            _ => return Err(Error::Drain),
        };
        if !matches!(url.path(), "" | "/") || url.query().is_some() {
            return Err(Error::Drain);
        }
        let port = url.port().unwrap_or(PORTS[usize::from(has_tls)]);
        // Only under a scheme that it knows does the parser read every spelling of an address.
        let mut known =
            Url::parse(&format!("http://{}", url.authority())).map_err(|_| Error::Drain)?;
        known.set_port(Some(port)).map_err(|()| Error::Drain)?;
        permit(&known, egress)?;
        Ok(Self::Syslog(SyslogServer {
            host: known.host().ok_or(Error::Drain)?.to_owned(),
            port,
            has_tls,
        }))
    }
}

impl SyslogServer {
    pub async fn connect(&self, egress: Egress) -> io::Result<TcpStream> {
        let name = match &self.host {
            Host::Ipv6(address) => address.to_string(),
            host => host.to_string(),
        };
        let addresses = resolve(&name, self.port, &egress.on_port(self.port)).await;
        TcpStream::connect(&addresses.map_err(io::Error::other)?[..]).await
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
