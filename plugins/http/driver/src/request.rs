//! The requests that a description makes.

use setpoint_sdk::http::{Part, Request, Response, Text};
use setpoint_sdk::prelude::*;

use crate::spec::{Call, Spec, invalid};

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
    let secrets = (spec.secret_fields.iter()).map(|(path, secret)| (path.as_str(), secret.into()));
    let body = Text::json(&body, &secrets.collect());
    let request = bare(spec, call.method.as_deref().unwrap_or(usual_method), url);
    with_body(request, body).send()?.success()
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
