//! One instance of an app: its health, its requests in flight and its idle connections.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::{Duration, Instant};

use bytes::Bytes;
use http_body_util::{Either, Empty};
use hyper::body::Incoming;
use hyper::client::conn::http1;
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use tokio::net::TcpStream;
use tokio::sync::Notify;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);
const MAX_IDLE_CONNECTIONS: usize = 512;

pub(crate) type RequestBody = Either<Incoming, Empty<Bytes>>;
pub(crate) type Connection = http1::SendRequest<RequestBody>;

/// An HTTP/1 server that routes can share.
#[derive(Debug)]
pub struct Upstream {
    address: SocketAddr,
    healthy: AtomicBool,
    in_flight: AtomicUsize,
    quiet: Notify,
    /// The most recently used is last.
    idle: Mutex<Vec<(Connection, Instant)>>,
}

impl Upstream {
    /// It gets no request until it is set healthy.
    pub fn new(address: SocketAddr) -> Arc<Self> {
        Arc::new(Self {
            address,
            healthy: AtomicBool::new(false),
            in_flight: AtomicUsize::new(0),
            quiet: Notify::new(),
            idle: Mutex::default(),
        })
    }

    pub fn set_healthy(&self, healthy: bool) {
        self.healthy.store(healthy, SeqCst);
        if !healthy {
            self.idle.lock().clear();
        }
    }

    pub fn is_healthy(&self) -> bool {
        self.healthy.load(SeqCst)
    }

    /// Waits until no request, body or upgraded connection is in flight, and closes the idle connections.
    /// If the upstream was first set unhealthy or taken out of its routes, no request follows.
    pub async fn drained(&self) {
        loop {
            let quiet = self.quiet.notified();
            if self.load() == 0 {
                return self.idle.lock().clear();
            }
            quiet.await;
        }
    }

    pub(crate) fn load(&self) -> usize {
        self.in_flight.load(SeqCst)
    }

    /// Counts first and checks after, so that either this sees `set_healthy(false)` or `drained` sees this.
    pub(crate) fn lease(self: &Arc<Self>) -> Option<Lease> {
        self.in_flight.fetch_add(1, SeqCst);
        let lease = Lease(self.clone());
        self.is_healthy().then_some(lease)
    }
}

/// One request in flight.
pub(crate) struct Lease(Arc<Upstream>);

impl Lease {
    pub fn upstream(&self) -> &Arc<Upstream> {
        &self.0
    }

    /// An open connection that was last used within `max_idle`.
    pub fn reuse(&self, max_idle: Duration) -> Option<Connection> {
        let mut idle = self.0.idle.lock();
        std::iter::from_fn(|| idle.pop())
            .find(|(connection, since)| connection.is_ready() && since.elapsed() < max_idle)
            .map(|(connection, _)| connection)
    }

    pub async fn connect(&self) -> io::Result<Connection> {
        let stream =
            tokio::time::timeout(CONNECT_TIMEOUT, TcpStream::connect(self.0.address)).await??;
        stream.set_nodelay(true)?;
        let (connection, driver) = http1::handshake(TokioIo::new(stream))
            .await
            .map_err(io::Error::other)?;
        tokio::spawn(driver.with_upgrades());
        Ok(connection)
    }

    /// Ends the request and keeps its connection for another. The request's body may outlast the response.
    pub fn finish(self, mut connection: Connection) {
        if connection.is_ready() {
            self.keep(connection);
        } else if !connection.is_closed()
            && let Ok(runtime) = tokio::runtime::Handle::try_current()
        {
            runtime.spawn(async move {
                if connection.ready().await.is_ok() {
                    self.keep(connection);
                }
            });
        }
    }

    fn keep(&self, connection: Connection) {
        let mut idle = self.0.idle.lock();
        if idle.len() < MAX_IDLE_CONNECTIONS && self.0.is_healthy() {
            idle.push((connection, Instant::now()));
        }
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        if self.0.in_flight.fetch_sub(1, SeqCst) == 1 {
            self.0.quiet.notify_waiters();
        }
    }
}
