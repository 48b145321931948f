//! Objects, lists and schemas as resources. A URI is `setpoint://` and the path below `/api/v1/`.

use std::sync::Arc;

use http::StatusCode;
use serde_json::{Value, json};
use setpoint_api::Problem;
use setpoint_engine::{Kind, List};
use setpoint_model::ObjectKey;
use setpoint_model::kinds::Verb;

use crate::door::Visit;
use crate::tools::{Progress, Tool};

const SCHEME: &str = "setpoint://";
const PAGE: usize = 100;

pub enum Resource {
    Discovery,
    Schema(Arc<Kind>),
    /// The name is empty for a collection.
    Objects(ObjectKey),
}

impl Resource {
    pub fn at(visit: &Visit, uri: &str) -> Result<Self, Problem> {
        let (engine, path) = (&visit.api.engine, uri.strip_prefix(SCHEME).unwrap_or("/"));
        let catalog = engine.catalog();
        let steps: Vec<_> = path.splitn(5, '/').collect();
        let (namespace, word, name) = match steps[..] {
            _ if steps.contains(&"") => return Err(unknown()),
            ["discovery"] => return Ok(Self::Discovery),
            ["schemas", word] => return Ok(Self::Schema(catalog.resolve(word)?.clone())),
            ["namespaces", namespace, word] => (Some(namespace), word, ""),
            ["namespaces", namespace, word, name] => (Some(namespace), word, name),
            [word] => (None, word, ""),
            [word, name] => (None, word, name),
            _ => return Err(unknown()),
        };
        let kind = catalog.resolve(word)?;
        Ok(Self::Objects(match name {
            "" => ObjectKey::new(
                &kind.resource,
                &engine.extent(&visit.caller, kind, namespace)?,
                "",
            ),
            _ => engine.locate(&visit.caller, kind, namespace, name)?,
        }))
    }
}

fn unknown() -> Problem {
    let why = "uri: there is no such resource; one is like setpoint://namespaces/default/services/shop, and resources/templates/list has the other forms";
    Problem::new(StatusCode::NOT_FOUND, why)
}

/// What the tool for it answers.
pub async fn read(visit: &Visit, uri: &str) -> Result<String, Problem> {
    let (tool, arguments) = match Resource::at(visit, uri)? {
        Resource::Discovery => (Tool::Discover, json!({})),
        Resource::Schema(kind) => (Tool::Schema, json!({"kind": kind.resource})),
        Resource::Objects(key) if key.name().is_empty() => (
            Tool::List,
            json!({"kind": key.resource(), "namespace": key.namespace()}),
        ),
        Resource::Objects(key) => (
            Tool::Get,
            json!({"kind": key.resource(), "namespace": key.namespace(), "name": key.name()}),
        ),
    };
    let reply = tool
        .run(visit, &arguments.to_string(), &Progress::unwanted())
        .await?;
    Ok(reply.json)
}

/// Discovery, and then the tenants' objects that the caller may list. A cursor is the collection to go
/// on with, and the place in it.
pub async fn list(visit: &Visit, cursor: Option<&str>) -> Result<Value, Problem> {
    let (engine, caller) = (&visit.api.engine, &visit.caller);
    let (mut resources, mut from) = (Vec::new(), None);
    match cursor {
        None => resources.push(json!({
            "uri": "setpoint://discovery", "name": "discovery", "mimeType": "application/json",
            "description": "The kinds, what you may do with each, and what is unsupported.",
        })),
        Some(cursor) => {
            let unreadable = || Problem::unreadable("cursor: must be a nextCursor as it was given");
            from = Some(ObjectKey::parse(cursor).ok_or_else(unreadable)?);
        }
    }
    let (catalog, places) = (engine.catalog(), engine.namespaces_of(caller));
    let places = places.unwrap_or_else(|| vec![String::new()]);
    let kinds = catalog
        .kinds()
        .filter(|kind| kind.is_namespaced() && !kind.definition.internal);
    for kind in kinds {
        for namespace in &places {
            let here = (&*kind.resource, namespace.as_str());
            let start = from
                .as_ref()
                .map(|from| (from.resource(), from.namespace()));
            if start > Some(here) || !engine.allows(caller, Verb::List, kind, namespace) {
                continue;
            }
            let next = |token: &str| ObjectKey::new(here.0, here.1, token).as_str().to_owned();
            if resources.len() >= PAGE {
                return Ok(json!({"resources": resources, "nextCursor": next("")}));
            }
            let resume = from
                .as_ref()
                .filter(|_| start == Some(here))
                .map(ObjectKey::name);
            let list = List {
                resource: here.0,
                namespace,
                limit: Some(PAGE - resources.len()),
                resume: resume.filter(|token| !token.is_empty()),
                ..List::default()
            };
            let page = engine.list(caller, list).await?;
            resources.extend(page.items.iter().map(|entry| {
                let (namespace, name) = (entry.key.namespace(), entry.key.name());
                json!({
                    "uri": format!("{SCHEME}namespaces/{namespace}/{}/{name}", kind.resource),
                    "name": format!("{} {namespace}/{name}", kind.name()),
                    "mimeType": "application/json",
                })
            }));
            if let Some(token) = page.resume {
                return Ok(json!({"resources": resources, "nextCursor": next(&token)}));
            }
        }
    }
    Ok(json!({"resources": resources}))
}
