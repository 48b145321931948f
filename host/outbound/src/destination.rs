//! Holds URLs, and the addresses that their names resolve to, to the egress rule.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use setpoint_model::Egress;
use url::{Host, Url};

use crate::Error;

/// Refuses what can be told from the URL alone. A literal address never reaches the client's
/// resolver, so every URL must pass here first, a redirect's too.
pub fn check(url: &Url, egress: &Egress) -> Result<(), Error> {
    let host = url
        .host()
        .filter(|_| matches!(url.scheme(), "https" | "http"))
        .ok_or(Error::Scheme)?;
    if !url.username().is_empty() || url.password().is_some() {
        return Err(Error::Credentials);
    }
    let permitted = match host {
        Host::Ipv4(address) => egress.permits(address.into()),
        Host::Ipv6(address) => egress.permits(address.into()),
        Host::Domain(name) => {
            let loopback: [IpAddr; 2] = [Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()];
            name.trim_end_matches('.').rsplit('.').next() != Some("localhost")
                || loopback.into_iter().any(|address| egress.permits(address))
        }
    };
    if permitted && egress.holds_for(url.port_or_known_default()) {
        Ok(())
    } else {
        Err(Error::Private(host.to_string()))
    }
}

/// As [`check`], on the URL's own port. Returns the rule for the addresses that its name resolves to.
pub fn permit(url: &Url, egress: Egress) -> Result<Egress, Error> {
    let egress = egress.on_port(url.port_or_known_default().ok_or(Error::Scheme)?);
    check(url, &egress).map(|()| egress)
}

/// Connections go to the very addresses that were checked, so a second DNS answer changes nothing.
pub(crate) struct Resolver(pub Egress);

impl Resolve for Resolver {
    fn resolve(&self, name: Name) -> Resolving {
        let egress = self.0.clone();
        Box::pin(async move {
            let permitted = resolve(name.as_str(), 0, &egress).await?;
            Ok(Box::new(permitted.into_iter()) as Addrs)
        })
    }
}

pub(crate) async fn resolve(
    name: &str,
    port: u16,
    egress: &Egress,
) -> Result<Vec<SocketAddr>, Error> {
    let permitted: Vec<_> = tokio::net::lookup_host((name, port))
        .await
        .map_err(|_| Error::Unresolved(name.into()))?
        .filter(|address| egress.permits(address.ip()))
        .collect();
    if permitted.is_empty() {
        return Err(Error::Private(name.into()));
    }
    Ok(permitted)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn loopback() -> Egress {
        Egress {
            allowed: vec!["127.0.0.0/8".parse().unwrap()],
            ..Egress::default()
        }
    }

    #[test]
    fn loopback_needs_an_allowance_however_it_is_written() {
        for host in [
            "127.0.0.1",
            "2130706433",
            "0x7f.1",
            "[::ffff:127.0.0.1]",
            "localhost",
            "app.LOCALHOST.",
        ] {
            let url = format!("http://{host}/").parse().unwrap();
            let refusal = check(&url, &Egress::default());
            assert!(matches!(refusal, Err(Error::Private(_))), "{host}");
            assert!(check(&url, &loopback()).is_ok(), "{host}");
        }
    }

    #[test]
    fn other_schemes_and_credentials_are_refused() {
        let checked = |url: &str| check(&url.parse().unwrap(), &loopback());
        assert!(matches!(checked("ftp://localhost/"), Err(Error::Scheme)));
        assert!(matches!(
            checked("http://me:word@localhost/"),
            Err(Error::Credentials)
        ));
    }

    #[tokio::test]
    async fn a_name_resolves_only_to_permitted_addresses() {
        let resolved = |egress| Resolver(egress).resolve("localhost".parse().unwrap());
        assert!(resolved(Egress::default()).await.is_err());
        let mut addresses = resolved(loopback()).await.unwrap();
        assert!(addresses.all(|address| address.is_ipv4()));
    }
}
