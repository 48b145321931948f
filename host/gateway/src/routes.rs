//! The table from host names to what serves them.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use cap_std::fs::Dir;
use parking_lot::RwLock;
use rustls::server::{ClientHello, ResolvesServerCert};
use rustls::sign::CertifiedKey;

use crate::leaf::Leaf;
use crate::upstream::Lease;
use crate::{Authority, Upstream};

/// What serves a host.
pub enum Target {
    /// Each request goes to the least loaded of the healthy ones.
    Upstreams(Vec<Arc<Upstream>>),
    Files(Dir),
}

enum Backend {
    Upstreams(Vec<Arc<Upstream>>),
    Files(Arc<Dir>),
}

struct Route {
    backend: Backend,
    certificate: Arc<Leaf>,
    /// Where the next search starts, so that equally loaded upstreams take turns.
    turn: AtomicUsize,
}

pub(crate) enum Choice {
    Upstream(Lease),
    Files(Arc<Dir>),
    NoneHealthy,
    NoRoute,
}

pub(crate) struct Routes {
    authority: Authority,
    default_certificate: Arc<Leaf>,
    table: RwLock<HashMap<String, Route>>,
}

impl Routes {
    pub fn new(authority: Authority, domain: &str) -> Self {
        let domain = canonical(domain);
        let mut names = Vec::from(["localhost", "127.0.0.1", "::1"].map(String::from));
        if !names.iter().any(|name| *name == domain) {
            names.push(domain.into_owned());
        }
        Self {
            default_certificate: Arc::new(Leaf::new(authority.clone(), names)),
            authority,
            table: RwLock::default(),
        }
    }

    pub fn set(&self, host: &str, target: Target) {
        let host = canonical(host).into_owned();
        let backend = match target {
            Target::Upstreams(upstreams) => Backend::Upstreams(upstreams),
            Target::Files(root) => Backend::Files(Arc::new(root)),
        };
        let mut table = self.table.write();
        let certificate = match table.get(&host) {
            Some(route) => route.certificate.clone(),
            None => Arc::new(Leaf::new(self.authority.clone(), vec![host.clone()])),
        };
        table.insert(
            host,
            Route {
                backend,
                certificate,
                turn: AtomicUsize::new(0),
            },
        );
    }

    pub fn remove(&self, host: &str) {
        self.table.write().remove(&*canonical(host));
    }

    pub fn contains(&self, host: &str) -> bool {
        self.table.read().contains_key(host)
    }

    /// The lease is taken under the table's lock: once `set` or `remove` has returned,
    /// every request that chose an old upstream is already counted on it.
    pub fn choose(&self, host: &str, except: &[Arc<Upstream>]) -> Choice {
        let table = self.table.read();
        let Some(route) = table.get(host) else {
            return Choice::NoRoute;
        };
        let upstreams = match &route.backend {
            Backend::Upstreams(upstreams) => upstreams,
            Backend::Files(root) => return Choice::Files(root.clone()),
        };
        let start = match upstreams.len() {
            0 | 1 => 0,
            count => route.turn.fetch_add(1, Ordering::Relaxed) % count,
        };
        let (before, after) = upstreams.split_at(start);
        loop {
            let best = after
                .iter()
                .chain(before)
                .filter(|upstream| {
                    upstream.is_healthy()
                        && !except.iter().any(|other| Arc::ptr_eq(other, upstream))
                })
                .min_by_key(|upstream| upstream.load());
            match best.map(Upstream::lease) {
                None => return Choice::NoneHealthy,
                Some(Some(lease)) => return Choice::Upstream(lease),
                // It turned unhealthy just now.
                Some(None) => {}
            }
        }
    }
}

impl ResolvesServerCert for Routes {
    fn resolve(&self, hello: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        let routed = hello.server_name().and_then(|name| {
            Some(
                self.table
                    .read()
                    .get(&*canonical(name))?
                    .certificate
                    .clone(),
            )
        });
        routed
            .as_ref()
            .unwrap_or(&self.default_certificate)
            .resolve(hello)
    }
}

impl fmt::Debug for Routes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.table.read().keys()).finish()
    }
}

/// Lower case, without a trailing dot.
pub(crate) fn canonical(host: &str) -> Cow<'_, str> {
    let host = host.strip_suffix('.').unwrap_or(host);
    if host.bytes().any(|byte| byte.is_ascii_uppercase()) {
        host.to_ascii_lowercase().into()
    } else {
        host.into()
    }
}
