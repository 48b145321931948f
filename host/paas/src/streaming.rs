//! Answers that are written while their work goes on.

use std::convert::Infallible;
use std::time::Duration;

use axum::body::Body;
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use http::header::{CACHE_CONTROL, CONTENT_TYPE};
use serde::Serialize;
use setpoint_engine::{Caller, Engine};
use setpoint_model::ObjectKey;
use setpoint_model::kinds::Verb;
use tokio::sync::mpsc;

use crate::Error;

/// Well within what proxies allow an idle connection.
const KEEP_ALIVE: Duration = Duration::from_secs(5);
const BUFFERED_CHUNKS: usize = 16;

/// The writing end of an answer.
pub struct Outlet(mpsc::Sender<Bytes>);

impl Outlet {
    /// `filler` is sent whenever nothing else has been for a while.
    pub fn open(content_type: &'static str, filler: &'static [u8]) -> (Self, Response) {
        let (sender, receiver) = mpsc::channel(BUFFERED_CHUNKS);
        let chunks = futures::stream::unfold(receiver, move |mut receiver| async move {
            let chunk = tokio::time::timeout(KEEP_ALIVE, receiver.recv()).await;
            let chunk = chunk.unwrap_or(Some(Bytes::from_static(filler)))?;
            Some((Ok::<_, Infallible>(chunk), receiver))
        });
        let headers = [(CONTENT_TYPE, content_type), (CACHE_CONTROL, "no-store")];
        (
            Self(sender),
            (headers, Body::from_stream(chunks)).into_response(),
        )
    }

    pub fn ndjson() -> (Self, Response) {
        Self::open("application/x-ndjson", b"\n")
    }

    /// What a reader that has left would have got is dropped.
    pub async fn send(&self, chunk: impl Into<Bytes>) {
        _ = self.0.send(chunk.into()).await;
    }

    pub async fn send_json(&self, value: &impl Serialize) {
        let mut line = serde_json::to_vec(value).expect("a line has only string keys");
        line.push(b'\n');
        self.send(line).await;
    }

    /// Does the work for as long as someone reads, the caller may do `verb` to `key`, and the server runs.
    pub async fn attend(
        &self,
        engine: &Engine,
        (caller, verb, key): (&Caller, Verb, &ObjectKey),
        work: impl Future<Output = Result<(), Error>>,
    ) -> Result<(), Error> {
        tokio::select! {
            biased;
            error = engine.lapsed(caller, verb, key.resource(), key.namespace()) => Err(error.into()),
            () = engine.stopped() => Err(Error::Refused("the server is stopping".into())),
            () = self.0.closed() => Ok(()),
            result = work => result,
        }
    }
}
