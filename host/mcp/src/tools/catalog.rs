//! `discover` and `schema`: what is installed.

use serde::Deserialize;
use serde_json::{Value, json};
use setpoint_api::Problem;
use setpoint_engine::UNSUPPORTED;
use setpoint_model::kinds::API_VERSION;

use super::Reply;
use super::arguments::{Loose, invalid};
use crate::door::Visit;
use crate::fit::MAX_BYTES;

const KINDS_PER_PAGE: usize = 100;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Discover {
    #[serde(alias = "kind")]
    query: Option<String>,
    #[serde(alias = "cursor")]
    r#continue: Option<Loose<usize>>,
}

/// The kinds that the caller can do anything with, the built-in ones first.
pub fn discover(visit: &Visit, asked: Discover) -> Result<Reply, Problem> {
    let found = visit.api.discovery(&visit.caller);
    let query = asked.query.unwrap_or_default().to_lowercase();
    let is_wanted = |kind: &&Value| {
        let has_query = |field: &str| {
            kind[field]
                .as_str()
                .is_some_and(|it| it.to_lowercase().contains(&query))
        };
        kind["verbs"] != json!([]) && (has_query("kind") || has_query("resource"))
    };
    let mut kinds: Vec<_> = found["kinds"]
        .as_array()
        .into_iter()
        .flatten()
        .filter(is_wanted)
        .collect();
    kinds.sort_by_key(|kind| kind["apiVersion"] != API_VERSION);
    let start = asked.r#continue.map_or(0, |start| start.0).min(kinds.len());
    let page = kinds[start..].iter().take(KINDS_PER_PAGE).map(|kind| {
        let mut brief = json!({});
        for field in ["kind", "apiVersion", "resource", "namespaced", "verbs"] {
            brief[field] = kind[field].clone();
        }
        brief
    });
    let unsupported = UNSUPPORTED
        .iter()
        .map(|one| json!({"feature": one.feature, "instead": one.instead}));
    let limits = &found["limits"];
    let mut answer = json!({
        "unsupported": unsupported.collect::<Value>(),
        "user": found["user"],
        "kinds": page.collect::<Value>(),
        "revision": visit.api.engine.store().head(),
        "limits": {
            "bodyBytes": limits["bodyBytes"],
            "requestsPerSecond": limits["requestsPerSecond"],
            "waitSeconds": limits["waitSeconds"],
            "resultBytes": MAX_BYTES,
        },
    });
    if kinds.len() > start + KINDS_PER_PAGE {
        answer["continue"] = (start + KINDS_PER_PAGE).to_string().into();
        answer["truncated"] = true.into();
    }
    Ok(answer.into())
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Schema {
    #[serde(alias = "resource")]
    kind: String,
    #[serde(alias = "path")]
    field: Option<String>,
}

pub fn schema(visit: &Visit, asked: Schema) -> Result<Reply, Problem> {
    let catalog = visit.api.engine.catalog();
    let kind = catalog.resolve(&asked.kind)?;
    let mut schema = catalog.schema_of(kind);
    for step in asked
        .field
        .iter()
        .flat_map(|field| field.split('.'))
        .filter(|step| !step.is_empty())
    {
        while schema["items"].is_object() {
            schema = schema["items"].take();
        }
        schema = match (
            schema["properties"].get(step),
            &schema["additionalProperties"],
        ) {
            (Some(below), _) | (None, below @ Value::Object(_)) => below.clone(),
            _ => return Err(no_such_field(step, &schema["properties"])),
        };
    }
    let mut answer = json!({"apiVersion": kind.api_version, "kind": kind.name(), "namespaced": kind.is_namespaced()});
    // A large schema is shown to the depth that fits, so that every field near its top is named.
    for depth in (1..12).rev() {
        if schema.to_string().len() + 512 <= MAX_BYTES {
            break;
        }
        prune(&mut schema, depth);
        answer["truncated"] = true.into();
        answer["hint"] = "Each part marked `cut` can be asked for with `field`.".into();
    }
    answer["schema"] = schema;
    Ok(answer.into())
}

pub fn no_such_field(step: &str, fields: &Value) -> Problem {
    let known: Vec<_> = fields
        .as_object()
        .into_iter()
        .flatten()
        .take(50)
        .map(|(name, _)| name.as_str())
        .collect();
    invalid(
        "field",
        format!(
            "there is no {step:?} at that place, which has [{}]",
            known.join(", ")
        ),
    )
}

fn prune(schema: &mut Value, depth: usize) {
    let Some(node) = schema.as_object_mut() else {
        return;
    };
    if depth == 0 && node.remove("properties").is_some() {
        node.insert("cut".into(), true.into());
    }
    for (keyword, below) in node {
        match (keyword.as_str(), below) {
            ("properties", Value::Object(fields)) => {
                fields.values_mut().for_each(|it| prune(it, depth - 1))
            }
            ("items" | "additionalProperties", below) => prune(below, depth),
            _ => {}
        }
    }
}
