//! Passes one request to an app, and tries again where that cannot repeat an effect.

use std::sync::Arc;
use std::time::Duration;

use http::header::{self, HeaderValue};
use http::{Request, Response, StatusCode, Version};
use http_body_util::{Either, Empty};
use hyper::body::{Body as _, Incoming};
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;

use crate::headers::{self, Peer};
use crate::reply::{Body, Reply, page};
use crate::routes::{Choice, Routes};
use crate::upstream::{Connection, Lease, RequestBody};

/// A request that kills the app must not get to kill every instance.
const MAX_SENDS: u32 = 3;
const MAX_IDLE: Duration = Duration::from_secs(60);
/// A request that cannot be sent twice must not cross an app's closing of an idle connection.
/// The shortest common keep-alive timeout is gunicorn's two seconds.
const MAX_IDLE_WITHOUT_REPLAY: Duration = Duration::from_millis(900);

pub(crate) struct Forward<'a> {
    pub routes: &'a Routes,
    pub host: &'a str,
    pub authority: HeaderValue,
    pub peer: &'a Peer,
}

impl Forward<'_> {
    pub async fn send(self, mut lease: Lease, mut request: Request<Incoming>) -> Reply {
        let protocol = headers::upgrade(&request);
        let client = protocol.is_some().then(|| hyper::upgrade::on(&mut request));
        headers::prepare_request(&mut request, self.authority, self.peer);
        if let Some(protocol) = protocol {
            headers::set_upgrade(request.headers_mut(), protocol);
        }
        let replayable = request.method().is_idempotent() && request.body().is_end_stream();
        let mut attempts = Attempts {
            next: Some(request.map(Either::Left)),
            replayable,
            sends: 0,
        };
        let mut failed = Vec::new();
        loop {
            let why = match attempts.on(&lease).await {
                Ok((response, connection)) => return relay(response, lease, connection, client),
                Err(why) => why,
            };
            failed.push(Arc::clone(lease.upstream()));
            match self.routes.choose(self.host, &failed) {
                Choice::Upstream(other) if attempts.next.is_some() => lease = other,
                _ => {
                    tracing::debug!(host = self.host, why, "bad gateway");
                    return page(
                        StatusCode::BAD_GATEWAY,
                        &format!("The app at {} {why}. Its logs may say why.", self.host),
                    );
                }
            }
        }
    }
}

struct Attempts {
    /// The request, for as long as it may be sent.
    next: Option<Request<RequestBody>>,
    replayable: bool,
    sends: u32,
}

impl Attempts {
    /// Tries one upstream: an idle connection if there is one, then a new one.
    async fn on(&mut self, lease: &Lease) -> Result<(Response<Incoming>, Connection), String> {
        let max_idle = if self.replayable {
            MAX_IDLE
        } else {
            MAX_IDLE_WITHOUT_REPLAY
        };
        if let Some(connection) = lease.reuse(max_idle) {
            let outcome = self.over(connection).await;
            if outcome.is_ok() || self.next.is_none() {
                return outcome;
            }
        }
        // Boxed, since the rare connect would otherwise enlarge every request's future.
        let connection = Box::pin(lease.connect()).await;
        self.over(connection.map_err(|error| format!("accepted no connection: {}", error.kind()))?)
            .await
    }

    async fn over(
        &mut self,
        mut connection: Connection,
    ) -> Result<(Response<Incoming>, Connection), String> {
        let request = self.next.take().ok_or("gave no answer")?;
        self.sends += 1;
        if self.replayable && self.sends < MAX_SENDS {
            self.next = Some(bodiless_copy(&request));
        }
        match connection.try_send_request(request).await {
            Ok(response) => Ok((response, connection)),
            Err(mut error) => {
                if let Some(unsent) = error.take_message() {
                    self.sends -= 1;
                    self.next = Some(unsent);
                }
                Err(format!("gave no answer: {}", error.error()))
            }
        }
    }
}

fn bodiless_copy(request: &Request<RequestBody>) -> Request<RequestBody> {
    let mut copy = Request::new(Either::Right(Empty::new()));
    *copy.method_mut() = request.method().clone();
    *copy.uri_mut() = request.uri().clone();
    *copy.headers_mut() = request.headers().clone();
    copy
}

fn relay(
    mut response: Response<Incoming>,
    lease: Lease,
    connection: Connection,
    client: Option<OnUpgrade>,
) -> Reply {
    // An HTTP/1.0 app must not cost the client its keep-alive.
    *response.version_mut() = Version::HTTP_11;
    if response.status() != StatusCode::SWITCHING_PROTOCOLS {
        headers::prepare_response(response.headers_mut());
        return response.map(|body| Body::Proxied(body, Some((lease, connection))));
    }
    let (Some(client), Some(protocol)) = (client, response.headers().get(header::UPGRADE).cloned())
    else {
        return page(
            StatusCode::BAD_GATEWAY,
            "The app switched to a protocol that the client did not ask for.",
        );
    };
    tokio::spawn(tunnel(client, hyper::upgrade::on(&mut response), lease));
    headers::prepare_response(response.headers_mut());
    headers::set_upgrade(response.headers_mut(), protocol);
    response.map(|_| Body::default())
}

async fn tunnel(client: OnUpgrade, app: OnUpgrade, _in_flight: Lease) {
    if let Ok((client, app)) = tokio::try_join!(client, app) {
        // Either side may hang up at any time, and there is nobody left to tell.
        let _ =
            tokio::io::copy_bidirectional(&mut TokioIo::new(client), &mut TokioIo::new(app)).await;
    }
}
