//! The Secrets that env names.

use std::collections::BTreeSet;

use paas_kinds::{API_VERSION, EnvValue, SecretRef, Template};
use setpoint_sdk::prelude::*;

use crate::pass::Pass;

impl Pass<'_> {
    pub fn required_secrets(&self) -> Vec<Requirement> {
        let running = [self.history.live(), self.history.unfinished()]
            .into_iter()
            .flatten();
        let templates = running
            .map(|deploy| &deploy.status.template)
            .chain([&self.spec.template]);
        let mut names = BTreeSet::new();
        names.extend(
            templates
                .flat_map(references)
                .map(|(_, secret)| &secret.name),
        );
        let requirement = |name: &String| Requirement {
            key: key(name),
            api_version: API_VERSION.into(),
            kind: "Secret".into(),
            matcher: Matcher::Name(name.clone()),
            namespace: None,
            needed: true,
        };
        names.into_iter().map(requirement).collect()
    }

    /// Names the first Secret or key that the template needs and that is not there.
    pub fn missing_secret(&self, template: &Template) -> Option<String> {
        references(template).find_map(|(variable, SecretRef { name, key: wanted })| {
            match self.secrets.get(&key(name)).and_then(|found| found.first()) {
                None => Some(format!(
                    "env {variable} needs the Secret \"{name}\", which does not exist; create it"
                )),
                Some(secret) if secret.spec["data"].get(wanted).is_none() => Some(format!(
                    "env {variable} needs the key \"{wanted}\" of the Secret \"{name}\"; add it"
                )),
                Some(_) => None,
            }
        })
    }
}

fn key(name: &str) -> String {
    format!("secret/{name}")
}

fn references(template: &Template) -> impl Iterator<Item = (&String, &SecretRef)> {
    template
        .env
        .iter()
        .filter_map(|(variable, value)| match value {
            EnvValue::Secret { secret_ref } => Some((variable, secret_ref)),
            EnvValue::Text(_) => None,
        })
}
