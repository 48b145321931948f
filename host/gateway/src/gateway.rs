//! The gateway's handle.

use std::net::TcpListener;
use std::sync::Arc;

use crate::headers::Peer;
use crate::routes::Routes;
use crate::{Authority, Certificate, Error, Requests, Route, authority, listen};

/// Serves routed hosts over HTTPS. Clones share their routes.
#[derive(Clone, Debug)]
pub struct Gateway {
    routes: Arc<Routes>,
}

impl Gateway {
    /// A client that names no routed host gets a certificate for `domain` and the loopback names.
    pub fn new(authority: Authority, domain: impl AsRef<str>) -> Self {
        Self {
            routes: Arc::new(Routes::new(authority, domain.as_ref())),
        }
    }

    /// In force when it returns. Requests in flight finish where they are.
    /// Without a certificate, and until it is issued, the local CA signs for the host.
    pub fn set_route(&self, host: &str, route: Arc<Route>, certificate: Option<&Certificate>) {
        let issuance = certificate.map(Certificate::issuance);
        self.routes.set(host, route, issuance);
    }

    pub fn remove_route(&self, host: &str) {
        self.routes.remove(host);
    }

    /// The requests to routed hosts that have finished since the last call.
    pub fn take_requests(&self) -> Requests {
        self.routes.records.take()
    }

    /// Waits until there may be something for [`Self::take_requests`].
    pub async fn requests_waiting(&self) {
        self.routes.records.waiting().await;
    }

    /// Resolves when they should be taken soon, or some would find no room.
    pub async fn requests_piling_up(&self) {
        self.routes.records.filling().await;
    }

    /// Accepts connections until the future is dropped. It returns only if a listener is unusable from the start.
    pub async fn serve(&self, http: TcpListener, https: TcpListener) -> Result<(), Error> {
        let port = https.local_addr().map_err(Error::Listen)?.port();
        let (routes, tls) = (&self.routes, authority::server_config(self.routes.clone()));
        tokio::try_join!(
            listen::accept(http, |stream, _| listen::plain(
                routes.clone(),
                stream,
                port
            )),
            listen::accept(https, |stream, address| {
                let peer = Peer::new(address.ip(), port);
                listen::secure(routes.clone(), tls.clone(), stream, peer)
            }),
        )
        .map(|_| ())
        .map_err(Error::Listen)
    }
}
