//! The bodies that the gateway sends, and the answers that it writes itself.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll};

use bytes::Bytes;
use futures::Stream;
use http::header::{self, HeaderValue};
use http::{Response, StatusCode};
use hyper::body::{Frame, Incoming, SizeHint};
use tokio::fs::File;
use tokio::io::Take;
use tokio_util::io::ReaderStream;

use crate::upstream::{Connection, Lease};

pub(crate) type Reply = Response<Body>;

pub(crate) enum Body {
    Whole(Bytes),
    File(Box<ReaderStream<Take<File>>>),
    /// The request stays in flight for as long as this lives.
    Proxied(Incoming, Option<(Lease, Connection)>),
}

impl Default for Body {
    fn default() -> Self {
        Self::Whole(Bytes::new())
    }
}

impl hyper::body::Body for Body {
    type Data = Bytes;
    type Error = io::Error;

    fn poll_frame(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<io::Result<Frame<Bytes>>>> {
        match self.get_mut() {
            Self::Whole(bytes) if bytes.is_empty() => Poll::Ready(None),
            Self::Whole(bytes) => Poll::Ready(Some(Ok(Frame::data(std::mem::take(bytes))))),
            Self::File(chunks) => Pin::new(chunks).poll_next(cx).map_ok(Frame::data),
            Self::Proxied(body, _) => Pin::new(body).poll_frame(cx).map_err(io::Error::other),
        }
    }

    fn is_end_stream(&self) -> bool {
        match self {
            Self::Whole(bytes) => bytes.is_empty(),
            Self::File(_) => false,
            Self::Proxied(body, _) => body.is_end_stream(),
        }
    }

    fn size_hint(&self) -> SizeHint {
        match self {
            Self::Whole(bytes) => SizeHint::with_exact(bytes.len() as u64),
            Self::File(_) => SizeHint::new(),
            Self::Proxied(body, _) => body.size_hint(),
        }
    }
}

impl Drop for Body {
    fn drop(&mut self) {
        if let Self::Proxied(_, exchange) = self
            && let Some((lease, connection)) = exchange.take()
        {
            lease.finish(connection);
        }
    }
}

/// A plain page that says why.
pub(crate) fn page(status: StatusCode, why: &str) -> Reply {
    let mut reply = Response::new(Body::Whole(format!("{status}\n\n{why}\n").into()));
    *reply.status_mut() = status;
    let headers = reply.headers_mut();
    headers.insert(
        header::CONTENT_TYPE,
        HeaderValue::from_static("text/plain; charset=utf-8"),
    );
    headers.insert(
        header::X_CONTENT_TYPE_OPTIONS,
        HeaderValue::from_static("nosniff"),
    );
    headers.insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
    reply
}

pub(crate) fn redirect(location: &str) -> Reply {
    let Ok(value) = HeaderValue::from_str(location) else {
        return page(
            StatusCode::BAD_REQUEST,
            "The request's target is malformed.",
        );
    };
    let mut reply = page(StatusCode::PERMANENT_REDIRECT, location);
    reply.headers_mut().insert(header::LOCATION, value);
    reply
}

pub(crate) fn no_route(host: &str) -> Reply {
    page(
        StatusCode::NOT_FOUND,
        &format!(
            "No service is routed at {host}. Check the address, or wait for the service's first deploy."
        ),
    )
}

pub(crate) fn bad_host() -> Reply {
    page(
        StatusCode::BAD_REQUEST,
        "A request needs exactly one Host header, of the form host[:port].",
    )
}
