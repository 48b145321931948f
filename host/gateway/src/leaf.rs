//! A server certificate that is made on first use and renews itself.

use std::fmt;
use std::sync::Arc;
use std::time::SystemTime;

use parking_lot::Mutex;
use rustls::server::{ClientHello, ResolvesServerCert};
use rustls::sign::CertifiedKey;

use crate::authority::{Authority, LEAF_LIFETIME};

pub(crate) struct Leaf {
    authority: Authority,
    names: Vec<String>,
    /// With the wall clock's time of issue: that is what clients go by, and it runs on through a suspend.
    issued: Mutex<Option<(SystemTime, Arc<CertifiedKey>)>>,
}

impl Leaf {
    pub fn new(authority: Authority, names: Vec<String>) -> Self {
        Self {
            authority,
            names,
            issued: Mutex::new(None),
        }
    }

    pub fn at(&self, now: SystemTime) -> Option<Arc<CertifiedKey>> {
        let mut issued = self.issued.lock();
        let fresh = |since: SystemTime| {
            now.duration_since(since)
                .is_ok_and(|age| age < LEAF_LIFETIME * 2 / 3)
        };
        if !issued.as_ref().is_some_and(|(since, _)| fresh(*since)) {
            match self.authority.issue(&self.names, now) {
                Ok(key) => *issued = Some((now, Arc::new(key))),
                Err(error) => tracing::error!(names = ?self.names, %error, "no new certificate"),
            }
        }
        issued.as_ref().map(|(_, key)| key.clone())
    }
}

impl ResolvesServerCert for Leaf {
    fn resolve(&self, _: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        self.at(SystemTime::now())
    }
}

impl fmt::Debug for Leaf {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Leaf").field(&self.names).finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_certificate_is_kept_while_fresh_and_renewed_before_it_expires() {
        let folder = tempfile::tempdir().unwrap();
        let leaf = Leaf::new(Authority::open(&folder).unwrap(), vec!["localhost".into()]);
        let now = SystemTime::now();
        let first = leaf.at(now).unwrap();
        assert_eq!(first.cert, leaf.at(now + LEAF_LIFETIME / 2).unwrap().cert);
        assert_ne!(
            first.cert,
            leaf.at(now + LEAF_LIFETIME * 3 / 4).unwrap().cert
        );
    }
}
