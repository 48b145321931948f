//! Values that come through this door are secrets. Each is a key of one Secret that its Service or group owns.
//! A new value gets a new key, so that a restart or a rollback still finds the one that it ran with.

use std::collections::{BTreeMap, BTreeSet};

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use http::StatusCode;
use paas_kinds::{API_VERSION, DEPLOY_LATER};
use ring::rand::{SystemRandom, generate};
use serde_json::{Value, json};
use setpoint_model::ObjectKey;
use setpoint_model::kinds::{MASK, SECRETS};

use super::{Given, Shelf};
use crate::call::{Call, Sort, document};
use crate::edit::Draft;
use crate::reply::{Refusal, Result};

#[derive(Clone, Copy)]
pub enum Change<'a> {
    /// These and no others.
    Replace(&'a [Given]),
    /// The same, but a value that was generated stays.
    Declare(&'a [Given]),
    Set(&'a Given),
    Remove(&'a str),
}

pub fn random() -> Result<[u8; 32]> {
    let random = generate::<[u8; 32]>(&SystemRandom::new());
    let failed = |_| {
        Refusal::new(
            StatusCode::INTERNAL_SERVER_ERROR,
            "the system gives no random numbers",
        )
    };
    Ok(random.map_err(failed)?.expose())
}

impl Call {
    pub fn write_values<'a>(
        &self,
        draft: &mut Draft,
        changes: impl IntoIterator<Item = (Shelf, Change<'a>)>,
    ) -> Result<()> {
        let is_group = draft.key.resource() == Sort::GROUP.resource;
        let own = format!(
            "{}{}.values",
            draft.key.name(),
            if is_group { ".group" } else { "" }
        );
        let own = ObjectKey::new(SECRETS, draft.key.namespace(), &own);
        // By Secret, then by key.
        let mut written = BTreeMap::<ObjectKey, BTreeMap<String, String>>::new();
        for (shelf, change) in changes {
            let before = draft.object["spec"][shelf.field()]
                .as_object()
                .cloned()
                .unwrap_or_default();
            let (mut after, given) = match change {
                Change::Replace(given) | Change::Declare(given) => (Default::default(), given),
                Change::Set(given) => (before.clone(), std::slice::from_ref(given)),
                Change::Remove(_) => (before.clone(), &[][..]),
            };
            after.retain(|name, _| !matches!(change, Change::Remove(gone) if gone == name));
            let mut names = BTreeSet::new();
            for item @ Given { key: name, .. } in given {
                if !names.insert(name) {
                    return Err(Refusal::invalid(format!("{name:?} is given twice")));
                }
                let old = before.get(name);
                let place = draft
                    .stored
                    .as_ref()
                    .zip(old)
                    .and_then(|(holder, old)| self.place_of(holder, name, old));
                let is_managed = draft
                    .stored
                    .as_ref()
                    .is_some_and(|holder| holder.metadata().is_controlled());
                let reference = match (self.new_value(item, old, place.as_ref(), change)?, place) {
                    (None, _) => old.cloned(),
                    // What a Blueprint leaves to its user is filled in where it is looked for.
                    (Some(value), Some((secret, key))) if is_managed => {
                        written.entry(secret).or_default().insert(key, value);
                        old.cloned()
                    }
                    (Some(value), _) => {
                        let key = format!("{name}.{:08x}", fastrand::u32(..));
                        written
                            .entry(own.clone())
                            .or_default()
                            .insert(key.clone(), value);
                        Some(json!({"secretRef": {"name": own.name(), "key": key}}))
                    }
                };
                after.extend(reference.map(|reference| (name.clone(), reference)));
            }
            if after != before {
                written.entry(own.clone()).or_default();
                draft.object["spec"][shelf.field()] = after.into();
            }
        }
        for (key, values) in written {
            let stored = self
                .engine()
                .store()
                .get(&key)
                .filter(|secret| !secret.flags.deleting);
            if stored.is_none() && values.is_empty() {
                continue;
            }
            let mut secret = stored.map(Draft::of).unwrap_or_else(|| Draft {
                object: json!({"apiVersion": API_VERSION, "kind": "Secret", "metadata": {"name": key.name()}, "spec": {}}),
                key: key.clone(),
                stored: None,
                others: Vec::new(),
            });
            if key == own {
                self.take_charge(draft, &mut secret)?;
            }
            secret.patch(&json!({"data": values}));
            draft.others.push(secret.intent());
        }
        Ok(())
    }

    /// None when the variable stays as it is.
    fn new_value(
        &self,
        given: &Given,
        old: Option<&Value>,
        place: Option<&(ObjectKey, String)>,
        change: Change,
    ) -> Result<Option<String>> {
        let value = match (&given.value, given.generate_value) {
            (Some(value), false) => value,
            (None, true) if old.is_some() && matches!(change, Change::Declare(_)) => {
                return Ok(None);
            }
            (None, true) => return Ok(Some(BASE64_STANDARD.encode(random()?))),
            _ => {
                return Err(Refusal::invalid(format!(
                    "{:?} needs a value or generateValue, and not both",
                    given.key
                )));
            }
        };
        // Whether a guess is right would tell the value to someone who may not read it.
        let stored = place.filter(|(secret, _)| self.engine().may_reveal(&self.caller, secret));
        let stored = stored.and_then(|(secret, key)| {
            self.engine()
                .secret_value(secret.namespace(), secret.name(), key)
                .ok()
        });
        let is_same =
            old.is_some_and(|old| value == MASK || old == value || stored.as_ref() == Some(value));
        Ok((!is_same).then(|| value.clone()))
    }

    /// Makes the Secret the holder's own, and drops the values that nothing can run with any more.
    fn take_charge(&self, holder: &Draft, secret: &mut Draft) -> Result<()> {
        if secret
            .stored
            .as_ref()
            .is_some_and(|stored| stored.owner.as_ref() != Some(&holder.key))
        {
            return Err(Refusal::conflict(format!(
                "the Secret {:?} is in the way: delete it",
                secret.key.name()
            )));
        }
        let mut users = Vec::from_iter(holder.stored.clone());
        if holder.key.resource() == Sort::GROUP.resource {
            users = crate::users::scan(self.engine().store(), &holder.key);
        } else {
            secret.annotate(DEPLOY_LATER, Some("true"));
        }
        let deploys = users
            .iter()
            .flat_map(|service| self.door.deploys_of(service));
        let statuses = deploys.map(|(_, deploy)| document(&deploy)["status"].take());
        let runnable = statuses
            .filter(|status| status.get("build").is_some() || status.get("finishedAt").is_none());
        let configs =
            runnable.flat_map(|mut status| [status["config"].take(), status["template"].take()]);
        let stored = holder
            .stored
            .as_ref()
            .map(|stored| document(stored)["spec"].take());
        let mut needed = BTreeSet::new();
        for config in configs.chain(stored).chain([holder.object["spec"].clone()]) {
            let values = [Shelf::Env, Shelf::Files].map(|shelf| config[shelf.field()].as_object());
            let keys = values
                .into_iter()
                .flatten()
                .flatten()
                .filter_map(|(_, value)| value["secretRef"]["key"].as_str());
            needed.extend(keys.map(String::from));
        }
        match secret.object["spec"]["data"].as_object_mut() {
            Some(data) => data.retain(|key, _| needed.contains(key)),
            None => secret.object["metadata"]["ownerReferences"] = holder.as_owner(),
        }
        Ok(())
    }
}
