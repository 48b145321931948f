//! An object in a few fields.

use serde::Serialize;
use serde_json::Value;
use setpoint_engine::{Catalog, Outcome};
use setpoint_model::{READY, Revision, STALLED, Truth};
use setpoint_store::Entry;

const MAX_MESSAGE_BYTES: usize = 300;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Brief<'a> {
    kind: &'a str,
    name: &'a str,
    #[serde(skip_serializing_if = "str::is_empty")]
    namespace: &'a str,
    resource_version: Revision,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result: Option<Outcome>,
    /// The bearer token of a new Token.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub token: Option<&'a str>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    deleting: bool,
    /// Absent for plain data.
    #[serde(skip_serializing_if = "Option::is_none")]
    ready: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    phase: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    url: Option<Value>,
}

impl<'a> Brief<'a> {
    pub fn of(catalog: &'a Catalog, entry: &'a Entry) -> Self {
        let (key, kind) = (&entry.key, catalog.get(entry.key.resource()));
        let mut brief = Self {
            kind: kind.map_or(key.resource(), |kind| kind.name()),
            name: key.name(),
            namespace: key.namespace(),
            resource_version: entry.revision,
            result: None,
            token: None,
            deleting: entry.flags.deleting,
            ready: kind
                .is_some_and(|kind| catalog.is_reconciled(kind))
                .then_some(false),
            reason: None,
            message: None,
            phase: None,
            url: None,
        };
        if !entry.flags.has_status {
            return brief;
        }
        let object = entry.object();
        let field = |name| object.status.as_ref()?.get(name).cloned();
        (brief.ready, brief.phase, brief.url) =
            (Some(object.is(READY)), field("phase"), field("url"));
        let unready = object
            .condition(READY)
            .filter(|ready| ready.status != Truth::True);
        if let Some(mut condition) = object.condition(STALLED).or(unready) {
            if condition.message.len() > MAX_MESSAGE_BYTES {
                let end = condition.message.floor_char_boundary(MAX_MESSAGE_BYTES);
                condition.message.replace_range(end.., " [cut]");
            }
            (brief.reason, brief.message) = (Some(condition.reason), Some(condition.message));
        }
        brief
    }
}
