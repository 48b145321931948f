//! The Blueprint's conditions, and what it has to tell its user.

use std::collections::BTreeSet;

use blueprint_file::File;
use paas_kinds::{DECLARED_VERSION as VERSION, fill_command};
use setpoint_sdk::prelude::*;

use crate::Pass;

const MAX_WARNINGS: usize = 50;

impl Pass<'_> {
    pub fn report(&mut self, file: Option<&File>, trouble: Option<String>) {
        let refusal = self.status.syncs.last().and_then(|last| last.error.clone());
        let lost = (trouble.map(|cause| (paas_kinds::UNREACHABLE, cause)))
            .or(refusal.map(|cause| ("InvalidFile", cause)));
        if let Some((reason, cause)) = &lost {
            self.answer
                .conditions
                .push(Condition::new("Following", false, reason, cause));
        }
        let Some(file) = file else {
            return match lost {
                Some((reason, cause)) => self.stall(reason, cause),
                None => self.ready(
                    false,
                    "Reading",
                    "reading the file from its repository".into(),
                ),
            };
        };
        let warnings = file
            .warnings
            .iter()
            .take(MAX_WARNINGS)
            .map(|warning| Remark {
                severity: Severity::Warning,
                message: format!("{}:{warning}", self.spec.path),
            });
        self.answer.results.extend(warnings);
        let missing = self.missing(file);
        self.status.missing = missing
            .iter()
            .map(|(name, key)| format!("{name}/{key}"))
            .collect();
        let (mut waiting, mut stalled) = (None, None);
        for name in file.services.iter().map(|service| &service.name) {
            let said = |r#type| self.as_declared(name)?.condition(r#type);
            let ready = said(Condition::READY);
            if ready
                .as_ref()
                .is_none_or(|ready| ready.status != Truth::True)
            {
                let why = ready.map_or("it is being deployed".into(), |ready| ready.message);
                waiting.get_or_insert(format!("{name}: {why}"));
                let found = said(Condition::STALLED).filter(|found| found.status == Truth::True);
                stalled = stalled.or(found.map(|found| (name, found)));
            }
        }
        match (waiting, missing.first(), stalled) {
            (None, ..) => self.ready(true, "Serving", "all its services are ready".into()),
            (_, Some((name, key)), _) => {
                let command = fill_command(&self.request.composite.metadata.namespace, name, key);
                let message = format!(
                    "its services wait for {}; begin with {command}",
                    self.status.missing.join(", ")
                );
                self.stall("MissingSecret", message);
            }
            (.., Some((name, found))) => {
                self.stall(&found.reason, format!("{name}: {}", found.message))
            }
            (Some(message), ..) => self.ready(false, "Deploying", message),
        }
    }

    /// The stored Service, unless this pass changes what the file sets in it.
    fn as_declared(&self, name: &str) -> Option<&Object> {
        let key = format!("Service/{name}");
        let wanted = self
            .answer
            .desired
            .children
            .iter()
            .find(|child| child.name == key)?;
        let version = wanted.object["metadata"]["annotations"][VERSION].as_str();
        (self.child("Service", name)).filter(|stored| {
            stored.metadata.annotations.get(VERSION).map(String::as_str) == version
        })
    }

    /// Each Secret and key that a service names, and that is not there.
    fn missing(&mut self, file: &File) -> BTreeSet<(String, String)> {
        let mut wanted = &file.secret_keys() - &self.spared;
        wanted.retain(|(name, key)| {
            self.find("Secret", name)
                .is_none_or(|secret| secret.spec["data"].get(key).is_none())
        });
        wanted
    }

    fn ready(&mut self, status: bool, reason: &str, message: String) {
        self.answer
            .conditions
            .push(Condition::ready(status, reason, message));
    }

    fn stall(&mut self, reason: &str, message: String) {
        self.answer
            .conditions
            .push(Condition::stalled(reason, &message));
        self.ready(false, reason, message);
    }
}
