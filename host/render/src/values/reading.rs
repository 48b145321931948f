//! Values in clear, for those who may have them.

use std::collections::BTreeSet;

use serde_json::Value;
use setpoint_model::ObjectKey;
use setpoint_model::kinds::{MASK, SECRETS};
use setpoint_store::Entry;

use super::Shelf;
use crate::call::{Call, document};
use crate::reply::Result;

impl Call {
    /// By name. A value is masked when the caller may not have it, and when it is only known at a deploy.
    pub(super) async fn read_values(
        &self,
        holder: &Entry,
        shelf: Shelf,
        only: Option<&str>,
    ) -> Result<Vec<(String, String)>> {
        let object = document(holder);
        let entries = object["spec"][shelf.field()]
            .as_object()
            .into_iter()
            .flatten();
        let entries =
            Vec::from_iter(entries.filter(|(name, _)| only.is_none_or(|only| only == *name)));
        let place = |name: &str, value: &Value| self.place_of(holder, name, value);
        let secrets: BTreeSet<_> = entries
            .iter()
            .filter_map(|(name, value)| Some(place(name, value)?.0))
            .collect();
        let opened = Box::pin(self.engine().reveal(&self.caller, &Vec::from_iter(secrets))).await?;
        let read = |name: &str, value: &Value| match value {
            Value::String(text) => Some(text.clone()),
            Value::Object(_) => {
                place(name, value).and_then(|(secret, key)| opened.get(&secret)?.get(&key).cloned())
            }
            plain => Some(plain.to_string()),
        };
        Ok(entries
            .iter()
            .map(|(name, value)| ((*name).clone(), read(name, value).unwrap_or(MASK.into())))
            .collect())
    }

    /// The Secret and the key that hold the whole of a value.
    pub(super) fn place_of(
        &self,
        holder: &Entry,
        name: &str,
        value: &Value,
    ) -> Option<(ObjectKey, String)> {
        if value["generate"] == true {
            let children = self.engine().store().children(&holder.key);
            let has_it = |child: &&std::sync::Arc<Entry>| {
                child.key.resource() == SECRETS
                    && child.metadata().is_controlled()
                    && document(child)["spec"]["data"].get(name).is_some()
            };
            return Some((children.iter().find(has_it)?.key.clone(), name.into()));
        }
        let reference = value
            .get("secretRef")
            .filter(|reference| reference.get("part").is_none())?;
        let secret = ObjectKey::new(SECRETS, holder.key.namespace(), reference["name"].as_str()?);
        Some((secret, reference["key"].as_str()?.into()))
    }
}
