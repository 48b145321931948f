//! `get` and `list`.

use serde::Deserialize;
use serde_json::{Value, json};
use setpoint_api::Problem;
use setpoint_engine::{Error, Filter};
use setpoint_store::Entry;

use super::Reply;
use super::arguments::{Flag, Loose, is_set, limit};
use super::brief::Brief;
use super::catalog::no_such_field;
use crate::door::Visit;
use crate::fit::{MAX_BYTES, fit};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Get {
    #[serde(alias = "resource")]
    kind: String,
    name: String,
    #[serde(alias = "ns")]
    namespace: Option<String>,
    #[serde(alias = "path")]
    field: Option<String>,
}

pub fn get(visit: &Visit, asked: Get) -> Result<Reply, Problem> {
    let key = visit.locate(&asked.kind, asked.namespace.as_deref(), &asked.name)?;
    let entry = visit.api.engine.get(&visit.caller, &key)?;
    let Some(field) = asked.field.filter(|field| !field.is_empty()) else {
        return whole(visit, &entry).map(Reply::text);
    };
    let object = parsed(visit, &entry)?;
    let mut part = &object;
    for step in field.trim_start_matches('.').split('.') {
        let below = part
            .get(step)
            .or_else(|| part.get(step.parse::<usize>().ok()?));
        part = below.ok_or_else(|| no_such_field(step, part))?;
    }
    Ok(json!({"field": field, "value": part}).into())
}

fn parsed(visit: &Visit, entry: &Entry) -> Result<Value, Problem> {
    serde_json::from_slice(&visit.api.engine.render(entry)).map_err(unreadable)
}

/// As it is stored, unless it has to be cut.
fn whole(visit: &Visit, entry: &Entry) -> Result<String, Problem> {
    if entry.body.len() > MAX_BYTES {
        return parsed(visit, entry).map(fit);
    }
    String::from_utf8(visit.api.engine.render(entry).into()).map_err(unreadable)
}

fn unreadable(error: impl ToString) -> Problem {
    Error::Internal(error.to_string()).into()
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct List {
    #[serde(alias = "resource")]
    kind: String,
    #[serde(alias = "ns")]
    namespace: Option<String>,
    #[serde(alias = "label_selector", alias = "selector")]
    label_selector: Option<String>,
    #[serde(alias = "field_selector")]
    field_selector: Option<String>,
    full: Flag,
    limit: Option<Loose<usize>>,
    #[serde(alias = "cursor")]
    r#continue: Option<String>,
}

pub async fn list(visit: &Visit, asked: List) -> Result<Reply, Problem> {
    let (engine, catalog) = (&visit.api.engine, visit.api.engine.catalog());
    let kind = catalog.resolve(&asked.kind)?;
    let namespace = engine.extent(&visit.caller, kind, asked.namespace.as_deref())?;
    let [labels, fields] =
        [&asked.label_selector, &asked.field_selector].map(|it| it.as_deref().unwrap_or_default());
    let filter = Filter::parse(kind, labels, fields)?;
    let mut count = limit(asked.limit, 50, 500);
    loop {
        let list = setpoint_engine::List {
            resource: &kind.resource,
            namespace: &namespace,
            filter: filter.clone(),
            limit: Some(count),
            resume: asked
                .r#continue
                .as_deref()
                .filter(|token| !token.is_empty()),
        };
        let page = engine.list(&visit.caller, list).await?;
        let (mut items, mut used) = (Vec::new(), 0);
        for entry in &page.items {
            let item = if is_set(asked.full) {
                whole(visit, entry)?
            } else {
                serde_json::to_string(&Brief::of(&catalog, entry)).map_err(unreadable)?
            };
            used += item.len() + 1;
            if used > MAX_BYTES && !items.is_empty() {
                break;
            }
            items.push(item);
        }
        // Only the engine can say where a shorter page ends.
        if items.len() < page.items.len() {
            count = items.len();
            continue;
        }
        let more = page.resume.map(|token| format!(r#","continue":"{token}""#));
        return Ok(Reply::text(format!(
            r#"{{"items":[{}],"revision":"{}","truncated":{}{}}}"#,
            items.join(","),
            page.revision,
            more.is_some(),
            more.unwrap_or_default()
        )));
    }
}
