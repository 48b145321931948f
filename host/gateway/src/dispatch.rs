//! Takes a request from its host name to its answer.

use std::sync::Arc;

use http::header;
use http::request::Parts;
use http::{Method, Request, Response, StatusCode};
use hyper::body::{Body as _, Incoming};

use crate::headers::{self, Peer};
use crate::proxy::Forward;
use crate::reply::{self, Body, Reply, page};
use crate::route::Side;
use crate::routes::{Host, Routes, canonical};
use crate::rules::Action;
use crate::ticket::{Counted, Ticket};
use crate::{Target, files};

const CHALLENGES: &str = "/.well-known/acme-challenge/";

pub(crate) async fn secure(
    routes: &Routes,
    request: Request<Incoming>,
    peer: &Peer,
) -> Response<Counted> {
    let (head, body) = request.into_parts();
    let is_head = head.method == Method::HEAD;
    let host = match find(routes, &head) {
        Ok(host) => host,
        Err(refusal) => return finish(*refusal, is_head, None),
    };
    let mut ticket = Ticket::new(host, &head, peer);
    if let Some(activity) = &ticket.host.route.activity {
        let visit = ticket.visit.insert(activity.visit());
        if visit.is_held() {
            Box::pin(visit.released()).await;
            // What woke up is at new addresses.
            ticket.host = routes.get(&ticket.host.name).unwrap_or(ticket.host.clone());
        }
    }
    let mut cookie = None;
    if let Some(canary) = &ticket.host.route.canary {
        (ticket.side, cookie) = canary.choose(&head.headers);
    }
    let mut reply = serve(routes, &mut ticket, head, body, peer).await;
    let route = &ticket.host.route;
    if let Some(canary) = &route.canary {
        canary.count(ticket.side, reply.status(), ticket.started.elapsed());
    }
    route.rules.decorate(ticket.uri.path(), &mut reply);
    if let Some(cookie) = cookie {
        reply.headers_mut().append(header::SET_COOKIE, cookie);
    }
    finish(reply, is_head, Some(ticket))
}

async fn serve(
    routes: &Routes,
    ticket: &mut Ticket,
    mut head: Parts,
    body: Incoming,
    peer: &Peer,
) -> Reply {
    let (host, side): (&Host, Side) = (&ticket.host, ticket.side);
    let rules = &host.route.rules;
    let is_site = match &host.route.release(side).target {
        Target::Files(site) => return files::serve(site, |uri| rules.apply(uri), head).await,
        Target::Upstreams(all) => all.first().is_some_and(|first| first.is_site()),
    };
    let rewritten = match rules.apply(&head.uri) {
        action if is_site => {
            files::apart::pass_on(action, &mut head);
            None
        }
        Some(Action::Redirect(location)) => return reply::moved(&location),
        Some(Action::Rewrite(target)) => Some(target),
        None => None,
    };
    let forward = Forward {
        routes,
        host,
        side,
        peer,
        rewritten,
        upstream: &mut ticket.upstream,
    };
    forward.send(head, body).await
}

fn finish(mut reply: Reply, is_head: bool, mut ticket: Option<Ticket>) -> Response<Counted> {
    // Over HTTP/2, hyper sends whatever body it is given.
    if is_head && matches!(reply.body(), Body::Whole(_) | Body::File(_)) {
        let length = std::mem::take(reply.body_mut()).size_hint().lower();
        if reply.status() != StatusCode::NOT_MODIFIED {
            let headers = reply.headers_mut();
            headers.insert(header::CONTENT_LENGTH, length.into());
        }
    }
    if let Some(ticket) = &mut ticket {
        ticket.status = reply.status().as_u16();
    }
    reply.map(|body| Counted::new(body, ticket))
}

/// Answers a CA's challenge, and sends all else to HTTPS: only for routed hosts, so never elsewhere.
pub(crate) fn plain(routes: &Routes, request: Request<Incoming>, port: u16) -> Reply {
    let (head, _) = request.into_parts();
    let host = match find(routes, &head) {
        Ok(host) => host,
        Err(refusal) => return *refusal,
    };
    if let Some(token) = head.uri.path().strip_prefix(CHALLENGES)
        && let Some(proof) = host.issuance.as_ref().and_then(|it| it.proof(token))
    {
        return Response::new(Body::Whole(proof.into()));
    }
    let target = head.uri.path_and_query().map(|target| target.as_str());
    let target = target.filter(|target| target.starts_with('/'));
    let (name, target) = (&host.name, target.unwrap_or("/"));
    reply::redirect(&match port {
        443 => format!("https://{name}{target}"),
        _ => format!("https://{name}:{port}{target}"),
    })
}

fn find(routes: &Routes, head: &Parts) -> Result<Arc<Host>, Box<Reply>> {
    let name = headers::authority(head).and_then(headers::host);
    let name = canonical(name.ok_or_else(reply::bad_host)?);
    if head.method == Method::CONNECT {
        return Err(page(StatusCode::NOT_IMPLEMENTED, "This is not a forward proxy.").into());
    }
    routes
        .get(&name)
        .ok_or_else(|| reply::no_route(&name).into())
}
