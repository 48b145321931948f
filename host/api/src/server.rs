//! Accepts connections, with or without TLS, until the server stops.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use hyper_util::server::conn::auto::Builder;
use hyper_util::server::graceful::{GracefulShutdown, Watcher};
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpListener;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;

use crate::eager::eagerly;

const HANDSHAKE_TIME: Duration = Duration::from_secs(10);
/// Also how long an idle connection is kept.
const HEADER_TIME: Duration = Duration::from_secs(120);
/// A client that takes no data for this long is cut off.
const STALL_MILLISECONDS: u32 = 30_000;
/// How long requests in flight get when the server stops.
const DRAIN_TIME: Duration = Duration::from_secs(10);

/// Returns once `stop` has resolved and the requests in flight are answered.
pub async fn serve(
    listener: TcpListener,
    tls: Option<Arc<ServerConfig>>,
    router: Router,
    stop: impl Future<Output = ()>,
) {
    let graceful = GracefulShutdown::new();
    let accepting = async {
        loop {
            let socket = match listener.accept().await {
                Ok((socket, _)) => socket,
                Err(error) => {
                    tracing::warn!("cannot accept a connection: {error}");
                    tokio::time::sleep(Duration::from_millis(50)).await;
                    continue;
                }
            };
            // These fail only for a connection that is already gone.
            _ = socket.set_nodelay(true);
            _ = rustix::net::sockopt::set_tcp_user_timeout(&socket, STALL_MILLISECONDS);
            let (tls, router, watcher) = (tls.clone(), router.clone(), graceful.watcher());
            tokio::spawn(async move {
                let Some(config) = tls else {
                    return converse(socket, router, watcher).await;
                };
                if let Ok(Ok(stream)) =
                    tokio::time::timeout(HANDSHAKE_TIME, TlsAcceptor::from(config).accept(socket))
                        .await
                {
                    converse(stream, router, watcher).await;
                }
            });
        }
    };
    tokio::select! {
        () = accepting => {}
        () = stop => {}
    }
    drop(listener);
    if tokio::time::timeout(DRAIN_TIME, graceful.shutdown())
        .await
        .is_err()
    {
        tracing::warn!("some requests were still open after {DRAIN_TIME:?}");
    }
}

async fn converse(
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    router: Router,
    watcher: Watcher,
) {
    let mut builder = Builder::new(TokioExecutor::new());
    builder
        .http1()
        .timer(TokioTimer::new())
        .header_read_timeout(HEADER_TIME);
    let connection = builder
        .serve_connection_with_upgrades(TokioIo::new(stream), TowerToHyperService::new(router));
    if let Err(error) = eagerly(watcher.watch(connection)).await {
        tracing::debug!("a connection ended: {error}");
    }
}
