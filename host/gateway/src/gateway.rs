//! The gateway's handle, and what it does with a request.

use std::net::TcpListener;
use std::sync::Arc;

use http::{Method, Request, StatusCode};
use hyper::body::Incoming;

use crate::headers::{self, Peer};
use crate::proxy::Forward;
use crate::reply::{self, Reply, page};
use crate::routes::{Choice, Routes, canonical};
use crate::{Authority, Error, Target, authority, files, listen};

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
    pub fn set_route(&self, host: impl AsRef<str>, target: Target) {
        self.routes.set(host.as_ref(), target);
    }

    pub fn remove_route(&self, host: impl AsRef<str>) {
        self.routes.remove(host.as_ref());
    }

    /// Accepts connections until the future is dropped. It returns only if a listener is unusable from the start.
    pub async fn serve(&self, http: TcpListener, https: TcpListener) -> Result<(), Error> {
        let port = https.local_addr().map_err(Error::Listen)?.port();
        let tls = authority::server_config(self.routes.clone());
        tokio::try_join!(
            listen::accept(http, |stream, _| listen::plain(self.clone(), stream, port)),
            listen::accept(https, |stream, address| {
                listen::secure(
                    self.clone(),
                    tls.clone(),
                    stream,
                    Peer::new(address.ip(), port),
                )
            }),
        )
        .map(|_| ())
        .map_err(Error::Listen)
    }

    pub(crate) async fn answer(&self, request: Request<Incoming>, peer: &Peer) -> Reply {
        let Some(authority) = headers::authority(&request) else {
            return reply::bad_host();
        };
        let Some(host) = headers::host(&authority).map(canonical) else {
            return reply::bad_host();
        };
        if request.method() == Method::CONNECT {
            return page(StatusCode::NOT_IMPLEMENTED, "This is not a forward proxy.");
        }
        match self.routes.choose(&host, &[]) {
            Choice::Upstream(lease) => {
                let forward = Forward {
                    routes: &self.routes,
                    host: &host,
                    authority: authority.clone(),
                    peer,
                };
                forward.send(lease, request).await
            }
            Choice::Files(root) => files::serve(&root, &request),
            Choice::NoneHealthy => page(
                StatusCode::SERVICE_UNAVAILABLE,
                &format!(
                    "No instance of {host} is healthy. The service's status and logs say why."
                ),
            ),
            Choice::NoRoute => reply::no_route(&host),
        }
    }

    /// Only to routed hosts, so that the gateway sends nobody elsewhere.
    pub(crate) fn redirect_to_https(&self, request: &Request<Incoming>, port: u16) -> Reply {
        let authority = headers::authority(request);
        let Some(host) = authority.as_ref().and_then(headers::host).map(canonical) else {
            return reply::bad_host();
        };
        if !self.routes.contains(&host) {
            return reply::no_route(&host);
        }
        let target = request.uri().path_and_query().map(|target| target.as_str());
        let target = target
            .filter(|target| target.starts_with('/'))
            .unwrap_or("/");
        reply::redirect(&match port {
            443 => format!("https://{host}{target}"),
            _ => format!("https://{host}:{port}{target}"),
        })
    }
}
