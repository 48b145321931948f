//! Reading a collection, once or as a watch.

use std::convert::Infallible;

use axum::body::Body;
use axum::extract::{Request, State};
use axum::response::Response;
use bytes::Bytes;
use serde::Deserialize;
use serde_json::json;
use setpoint_engine::{Filter, List, Page};
use setpoint_model::Revision;

use super::answer::{self, View};
use super::target::Target;
use super::watch;
use crate::{Api, Authenticated, Params, Problem};

/// A long list goes out in pieces of about this size, so that it is never held twice.
const CHUNK: usize = 64 << 10;

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, default, rename_all = "camelCase")]
pub(super) struct Query {
    label_selector: String,
    field_selector: String,
    name: Option<String>,
    limit: Option<usize>,
    r#continue: String,
    version: Option<String>,
    watch: bool,
    since: Option<Revision>,
}

pub(super) async fn list(
    State(api): State<Api>,
    Authenticated(caller): Authenticated,
    Target { kind, key }: Target,
    Params(query): Params<Query>,
    request: Request,
) -> Result<Response, Problem> {
    let view = View::new(&kind, query.version)?;
    let mut filter = Filter::parse(&kind, &query.label_selector, &query.field_selector)?;
    if let Some(name) = &query.name {
        filter = filter.named(name);
    }
    let resume = Some(query.r#continue.as_str()).filter(|token| !token.is_empty());
    if query.watch {
        if query.limit.is_some() || resume.is_some() {
            return Err(Problem::unreadable(
                "limit and continue are for a list: a watch resumes with since",
            ));
        }
        let since = watch::last_event_id(request.headers())?.or(query.since);
        let events = api
            .engine
            .watch(&caller, key.resource(), key.namespace(), filter, since)?;
        let show = Box::new(move |entry: &_| view.render(&api.engine, entry));
        return watch::respond(events, show, request).await;
    }
    if query.since.is_some() {
        return Err(Problem::unreadable("since is for a watch: add watch=true"));
    }
    let list = List {
        resource: key.resource(),
        namespace: key.namespace(),
        filter,
        limit: query.limit,
        resume,
    };
    let page = api.engine.list(&caller, list).await?;
    Ok(answer::json(body(api, page, view)))
}

fn body(api: Api, page: Page, view: View) -> Body {
    let mut metadata = json!({"resourceVersion": page.revision});
    if let Some(token) = page.resume {
        metadata["continue"] = token.into();
    }
    let mut opening = Some(format!("{{\"metadata\":{metadata},\"items\":["));
    let is_short = page.items.len() <= 32;
    let mut items = page.items.into_iter();
    let chunks = std::iter::from_fn(move || {
        if opening.is_none() && items.len() == 0 {
            return None;
        }
        let mut chunk = Vec::with_capacity(if is_short { 0 } else { CHUNK + CHUNK / 8 });
        chunk.extend_from_slice(opening.take().unwrap_or_default().as_bytes());
        while chunk.len() < CHUNK
            && let Some(entry) = items.next()
        {
            chunk.extend_from_slice(&view.render(&api.engine, &entry));
            chunk.extend((items.len() > 0).then_some(b','));
        }
        if items.len() == 0 {
            chunk.extend_from_slice(b"]}");
        }
        Some(Ok::<_, Infallible>(Bytes::from(chunk)))
    });
    Body::from_stream(futures::stream::iter(chunks))
}
