//! Unary gRPC calls with messages that are already encoded.

use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper::client::conn::http2::{SendRequest, handshake};
use hyper_util::rt::{TokioExecutor, TokioIo};
use tokio::net::TcpStream;

use crate::Result;

/// A flag for compression, and the message's length.
const PREFIX: usize = 5;

pub struct Call {
    sender: SendRequest<Full<Bytes>>,
    uri: hyper::Uri,
    frame: Bytes,
}

impl Call {
    pub async fn connect(port: u16, method: &str, message: &[u8]) -> Result<Self> {
        let socket = TcpStream::connect(("127.0.0.1", port)).await?;
        socket.set_nodelay(true)?;
        let (sender, connection) = handshake(TokioExecutor::new(), TokioIo::new(socket)).await?;
        tokio::spawn(connection);
        let length = u32::try_from(message.len())?.to_be_bytes();
        Ok(Self {
            sender,
            uri: format!("http://127.0.0.1:{port}/{method}").parse()?,
            frame: [&[0], &length[..], message].concat().into(),
        })
    }

    pub async fn make(&mut self) -> Result<Bytes> {
        let request = hyper::Request::post(&self.uri)
            .header("content-type", "application/grpc")
            .header("te", "trailers")
            .body(Full::new(self.frame.clone()))?;
        let (head, body) = self.sender.send_request(request).await?.into_parts();
        let body = body.collect().await?;
        let trailers = body.trailers().unwrap_or(&head.headers);
        if trailers
            .get("grpc-status")
            .is_none_or(|status| status != "0")
        {
            return Err(format!("the gRPC call failed: {trailers:?}").into());
        }
        let frame = body.to_bytes();
        Ok(frame.slice(PREFIX.min(frame.len())..))
    }
}
