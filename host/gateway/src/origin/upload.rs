//! A request's body on its way to the app.

use std::pin::Pin;
use std::task::{Context, Poll, ready};

use bytes::buf::Chain;
use bytes::{Buf, Bytes};
use hyper::body::{Body, Incoming};
use tokio::net::TcpStream;
use tokio_util::io::poll_write_buf;

pub(crate) struct Upload {
    /// None once it has ended.
    body: Option<Incoming>,
    is_chunked: bool,
    unwritten: Chain<Chain<Bytes, Bytes>, &'static [u8]>,
    /// The app stopped reading. It may still have answered.
    is_refused: bool,
}

impl Upload {
    /// None if there is no body.
    pub fn of(body: Incoming) -> Option<Box<Self>> {
        (!body.is_end_stream()).then(|| {
            Box::new(Self {
                is_chunked: body.size_hint().exact().is_none(),
                body: Some(body),
                unwritten: Bytes::new().chain(Bytes::new()).chain(&b""[..]),
                is_refused: false,
            })
        })
    }

    /// None if it is sent in chunks.
    pub fn length(&self) -> Option<u64> {
        self.body.as_ref()?.size_hint().exact()
    }

    pub(super) fn is_sent(&self) -> bool {
        self.body.is_none() && !self.unwritten.has_remaining()
    }

    /// Ready when there is no more to do. An error is the client's.
    pub(super) fn poll(
        &mut self,
        cx: &mut Context<'_>,
        app: &mut TcpStream,
    ) -> Poll<hyper::Result<()>> {
        while !self.is_refused {
            if self.unwritten.has_remaining() {
                let written = ready!(poll_write_buf(Pin::new(&mut *app), cx, &mut self.unwritten));
                self.is_refused = !matches!(written, Ok(1..));
                continue;
            }
            let Some(body) = &mut self.body else { break };
            let data = match ready!(Pin::new(&mut *body).poll_frame(cx)).transpose()? {
                Some(frame) => frame.into_data().unwrap_or_default(),
                None => {
                    self.body = None;
                    self.queue(Bytes::new());
                    continue;
                }
            };
            if !self.is_chunked && body.is_end_stream() {
                self.body = None;
            }
            if !data.is_empty() {
                self.queue(data);
            }
        }
        Poll::Ready(Ok(()))
    }

    /// An empty chunk is the last.
    fn queue(&mut self, data: Bytes) {
        let (before, after): (Bytes, &[u8]) = match self.is_chunked {
            true => (format!("{:x}\r\n", data.len()).into(), b"\r\n"),
            false => (Bytes::new(), b""),
        };
        self.unwritten = before.chain(data).chain(after);
    }
}
