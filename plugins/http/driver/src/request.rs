//! The requests that a description makes.

use setpoint_sdk::http::{Part, Request, Response, Text};
use setpoint_sdk::prelude::*;

use crate::spec::{Call, Spec, child, invalid};

pub fn bare(spec: &Spec, method: &str, url: &str) -> Request {
    let mut request = Request::new(method, url);
    for (name, header) in &spec.headers {
        let secret = header
            .secret_ref
            .iter()
            .map(|secret| Part::Secret(secret.into()));
        let parts = header
            .value
            .clone()
            .map(Part::Text)
            .into_iter()
            .chain(secret);
        request = request.header(name, Text(parts.collect()));
    }
    json_unless_set(request, "accept")
}

/// A create or an update.
pub fn write(spec: &Spec, call: &Call, usual_method: &str, url: &str) -> Result<Response, Failure> {
    let mut body = call
        .body
        .clone()
        .unwrap_or_else(|| spec.body.clone().into());
    for path in spec.secret_fields.keys() {
        make_room(&mut body, path)?;
    }
    let mut parts = Vec::new();
    serialize(spec, "", &body, &mut parts);
    let request = bare(spec, call.method.as_deref().unwrap_or(usual_method), url);
    with_body(request, Text(parts)).send()?.success()
}

pub fn with_body(request: Request, body: impl Into<Text>) -> Request {
    json_unless_set(request, "content-type").body(body)
}

/// None if the server says that there is no such thing.
pub fn unless_absent(request: Request) -> Result<Option<Response>, Failure> {
    match request.send()? {
        response if matches!(response.status, 404 | 410) => Ok(None),
        response => response.success().map(Some),
    }
}

fn json_unless_set(request: Request, name: &str) -> Request {
    if request
        .headers
        .iter()
        .any(|set| set.name.eq_ignore_ascii_case(name))
    {
        return request;
    }
    request.header(name, "application/json")
}

fn make_room(body: &mut Value, path: &str) -> Result<(), Failure> {
    let misfit = || {
        invalid(format!(
            "spec.secretFields: {path:?} is not a place in the body, such as /password"
        ))
    };
    let mut place = body;
    for step in path.strip_prefix('/').ok_or_else(misfit)?.split('/') {
        place = match place {
            Value::Array(items) => step
                .parse()
                .ok()
                .and_then(|index: usize| items.get_mut(index)),
            Value::Object(_) | Value::Null => {
                Some(&mut place[step.replace("~1", "/").replace("~0", "~")])
            }
            _ => None,
        }
        .ok_or_else(misfit)?;
    }
    Ok(())
}

/// JSON, with a reference in place of each secret.
fn serialize(spec: &Spec, path: &str, value: &Value, parts: &mut Vec<Part>) {
    if let Some(secret) = spec.secret_fields.get(path) {
        return parts.extend(["\"".into(), Part::JsonSecret(secret.into()), "\"".into()]);
    }
    let holds_secret = spec
        .secret_fields
        .keys()
        .any(|secret| secret.starts_with(path));
    let comma = |index| if index == 0 { "" } else { "," };
    match value {
        Value::Object(fields) if holds_secret => {
            parts.push("{".into());
            for (index, (name, field)) in fields.iter().enumerate() {
                parts.push(format!("{}{}:", comma(index), json!(name)).into());
                serialize(spec, &child(path, name), field, parts);
            }
            parts.push("}".into());
        }
        Value::Array(items) if holds_secret => {
            parts.push("[".into());
            for (index, item) in items.iter().enumerate() {
                parts.push(comma(index).into());
                serialize(spec, &format!("{path}/{index}"), item, parts);
            }
            parts.push("]".into());
        }
        _ => parts.push(value.to_string().into()),
    }
}
