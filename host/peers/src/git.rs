//! Hosted repositories are in the home replica's data folder, so the others pass git's requests on.

use std::sync::Arc;

use axum::body::{Body, HttpBody};
use axum::extract::{Request, State};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use http::header::{CONNECTION, EXPECT, HOST, TE, TRANSFER_ENCODING, UPGRADE};
use http::{HeaderMap, HeaderValue, StatusCode};

use crate::Peers;

/// On a request that was passed on, so that none goes round in a circle.
const PASSED_ON: &str = "setpoint-passed-on";

pub(crate) async fn pass_on(
    State(peers): State<Arc<Peers>>,
    request: Request,
    next: Next,
) -> Response {
    if !request.uri().path().starts_with("/git/") {
        return next.run(request).await;
    }
    // Plain text, which is all that git shows to its user.
    send(&peers, request).await.unwrap_or_else(|cause| {
        let why = format!("hosted repositories are unavailable: {cause}\n");
        (StatusCode::SERVICE_UNAVAILABLE, why).into_response()
    })
}

/// It carries only the caller's own token, which the home replica checks.
async fn send(peers: &Peers, request: Request) -> Result<Response, String> {
    let (mut parts, body) = request.into_parts();
    let mark = HeaderValue::from_static("true");
    if parts.headers.insert(PASSED_ON, mark).is_some() {
        return Err("the home replica's --advertise leads to another replica".into());
    }
    drop_hop_headers(&mut parts.headers);
    // HTTP/2 has the host in the URI.
    if let Some(Ok(host)) = (parts.uri.authority()).map(|it| HeaderValue::from_str(it.as_str())) {
        parts.headers.insert(HOST, host);
    }
    let path = parts.uri.path_and_query().map_or("", |path| path.as_str());
    let url = format!("{}{path}", peers.home_url()?);
    let mut request = peers
        .client
        .request(parts.method, url)
        .headers(parts.headers);
    if !body.is_end_stream() {
        request = request.body(reqwest::Body::wrap_stream(body.into_data_stream()));
    }
    let answer = request
        .send()
        .await
        .map_err(|error| peers.unanswered(error))?;
    let mut answer = http::Response::from(answer).map(Body::new);
    drop_hop_headers(answer.headers_mut());
    Ok(answer)
}

fn drop_hop_headers(headers: &mut HeaderMap) {
    for name in [CONNECTION, EXPECT, TE, TRANSFER_ENCODING, UPGRADE] {
        headers.remove(name);
    }
}
