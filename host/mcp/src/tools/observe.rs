//! `changes`, `logs` and `diagnose`: what happened, and why.

use serde::Deserialize;
use serde_json::{Value, json};
use setpoint_api::Problem;
use setpoint_model::{ObjectKey, Revision};
use setpoint_paas::{Excerpt, MAX_LINES, NOTICE};
use setpoint_store::EventFilter;

use super::Reply;
use super::arguments::{Loose, limit};
use super::release::SERVICES;
use crate::door::Visit;
use crate::fit::MAX_BYTES;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Changes {
    #[serde(alias = "revision", alias = "resourceVersion")]
    since: Option<Loose<Revision>>,
    #[serde(alias = "resource")]
    kind: Option<String>,
    name: Option<String>,
    #[serde(alias = "ns")]
    namespace: Option<String>,
    limit: Option<Loose<usize>>,
}

pub async fn changes(visit: &Visit, asked: Changes) -> Result<Reply, Problem> {
    let (engine, catalog) = (&visit.api.engine, visit.api.engine.catalog());
    let kind = asked.kind.map(|kind| catalog.resolve(&kind)).transpose()?;
    let filter = EventFilter {
        resource: kind.map(|kind| kind.resource.to_string()),
        namespace: asked
            .namespace
            .filter(|it| !matches!(it.as_str(), "" | "*")),
        name: asked.name,
    };
    let since = asked.since.map(|since| since.0);
    let page = engine
        .events(&visit.caller, filter, since, limit(asked.limit, 50, 500))
        .await?;
    let (mut items, mut used) = (Vec::<Value>::new(), 256);
    for mut event in page.items {
        if let Some(fields) = event.as_object_mut() {
            fields
                .retain(|name, _| !["apiVersion", "resource", "policies"].contains(&name.as_str()));
        }
        used += event.to_string().len() + 1;
        if let Some(last) = items.last().filter(|_| used > MAX_BYTES) {
            return Ok(
                json!({"revision": last["revision"], "items": items, "truncated": true}).into(),
            );
        }
        items.push(event);
    }
    Ok(json!({"items": items, "revision": page.upto, "truncated": page.more}).into())
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Logs {
    #[serde(alias = "service")]
    name: String,
    #[serde(alias = "resource")]
    kind: Option<String>,
    #[serde(alias = "ns")]
    namespace: Option<String>,
    source: Option<String>,
    #[serde(alias = "text", alias = "search")]
    contains: Option<String>,
    #[serde(alias = "lines", alias = "limit")]
    tail: Option<Loose<usize>>,
    #[serde(alias = "cursor")]
    r#continue: Option<String>,
}

pub async fn logs(visit: &Visit, asked: Logs) -> Result<Reply, Problem> {
    let key = service_unless(visit, asked.kind, asked.namespace, &asked.name)?;
    let wanted = Excerpt {
        lines: limit(asked.tail, 50, MAX_LINES),
        source: asked.source,
        contains: asked.contains,
        before: asked.r#continue,
    };
    let page = visit.paas.excerpt(&visit.caller, &key, &wanted).await?;
    let lines = (page.lines.iter()).map(|line| {
        let source = json!(line.source);
        format!(
            "{:.0} {} {}",
            line.time,
            source.as_str().unwrap_or_default(),
            line.text
        )
    });
    let mut answer = json!({"untrusted": {"notice": NOTICE, "lines": lines.collect::<Value>()}, "truncated": page.truncated});
    if let Some(cursor) = page.earlier {
        answer["continue"] = cursor.into();
    }
    // The excerpt has its own limit, and cutting it again would lose its newest lines.
    Ok(Reply::text(answer.to_string()))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Diagnose {
    #[serde(alias = "service")]
    name: String,
    #[serde(alias = "resource")]
    kind: Option<String>,
    #[serde(alias = "ns")]
    namespace: Option<String>,
}

pub async fn diagnose(visit: &Visit, asked: Diagnose) -> Result<Reply, Problem> {
    let key = service_unless(visit, asked.kind, asked.namespace, &asked.name)?;
    Ok(json!(visit.paas.diagnose(&visit.caller, &key).await?).into())
}

pub fn service_unless(
    visit: &Visit,
    kind: Option<String>,
    namespace: Option<String>,
    name: &str,
) -> Result<ObjectKey, Problem> {
    visit.locate(
        kind.as_deref().unwrap_or(SERVICES),
        namespace.as_deref(),
        name,
    )
}
