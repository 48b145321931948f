//! Where a resource is. Its URL is its external id, since the same bare id means different things in different APIs.

use percent_encoding::percent_decode_str;
use setpoint_sdk::prelude::*;

use crate::spec::{Spec, at, invalid};

const ID: &str = "{id}";

pub struct Address {
    pub url: String,
    /// Encoded for a URL.
    id: String,
}

impl Address {
    /// None while the server has yet to assign an id. A user who imports may give the bare id, or the URL.
    pub fn of(spec: &Spec, external_id: Option<&str>) -> Result<Option<Self>, Failure> {
        match (spec.url.split_once(ID), external_id) {
            (None, Some(given)) if !spec.url.ends_with(given) => Err(invalid(format!(
                "the external id {given:?} is not spec.url, or the end of it"
            ))),
            (None, _) => Ok(Some(Self {
                url: spec.url.clone(),
                id: String::new(),
            })),
            (Some(_), None) => Ok(None),
            (Some((head, tail)), Some(given)) => {
                let inside = given
                    .strip_prefix(head)
                    .and_then(|rest| rest.strip_suffix(tail));
                let id = inside.map_or(given.into(), |id| {
                    percent_decode_str(id).decode_utf8_lossy()
                });
                Self::with_id(spec, &id).map(Some)
            }
        }
    }

    /// By the id that a resource says it has.
    pub fn found_in(spec: &Spec, resource: &Value) -> Result<Self, Failure> {
        match at(resource, &spec.id_path) {
            Value::String(id) => Self::with_id(spec, id),
            Value::Number(id) => Self::with_id(spec, &id.to_string()),
            _ => Err(invalid(format!(
                "the server's answer has no id at {}: correct spec.idPath or spec.resourcePath",
                spec.id_path
            ))),
        }
    }

    fn with_id(spec: &Spec, id: &str) -> Result<Self, Failure> {
        let id = http::segment(id)?;
        let url = spec.url.replace(ID, &id);
        Ok(Self { url, id })
    }

    /// The URL for a call that may have one of its own.
    pub fn or(&self, template: &Option<String>) -> String {
        let own = template.as_ref().map(|url| url.replace(ID, &self.id));
        own.unwrap_or_else(|| self.url.clone())
    }
}

pub fn is_assigned(spec: &Spec) -> bool {
    spec.url.contains(ID)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_has_one_url_and_cannot_leave_its_place_in_it() {
        let spec = Spec {
            url: "https://example.com/things/{id}?full".into(),
            ..Spec::default()
        };
        let url = |id| Address::of(&spec, Some(id)).map(|address| address.unwrap().url);
        for id in ["a/b", "https://example.com/things/%61%2fb?full"] {
            assert_eq!(url(id).unwrap(), "https://example.com/things/a%2Fb?full");
        }
        assert!(url("..").is_err());
        assert!(url("https://example.com/things/%2e%2e?full").is_err());
    }
}
