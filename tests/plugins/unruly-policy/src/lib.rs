//! A policy that misbehaves as `settings.mode` says. What it has to tell comes as a denial.

use setpoint_sdk::prelude::*;
use unruly::{Mode, act};

#[derive(Deserialize, JsonSchema)]
struct Settings {
    mode: Mode,
    /// Given as the verdict, whatever it is.
    patch: Option<String>,
    lookup: Option<Lookup>,
}

/// Denies, with the objects that it saw, when there are `limit` of them.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Lookup {
    api_version: String,
    kind: String,
    name: Option<String>,
    namespace: Option<String>,
    limit: usize,
}

#[policy]
fn review(request: Review<Settings>) -> Result<Verdict, Failure> {
    let settings = &request.settings;
    if let Some(patch) = &settings.patch {
        return Ok(Verdict::Mutate(patch.clone()));
    }
    if let Some(lookup) = &settings.lookup {
        return Ok(match request.required.get("seen") {
            None => Verdict::require([lookup.requirement()]),
            Some(seen) if seen.len() < lookup.limit => Verdict::allow(),
            Some(seen) => Verdict::deny("metadata.name", json!(seen).to_string()),
        });
    }
    Ok(match act(settings.mode)? {
        Some(text) => Verdict::deny("spec", text),
        None if settings.mode == Mode::Garbage => Verdict::Deny(Vec::new()),
        None => Verdict::allow(),
    })
}

impl Lookup {
    fn requirement(&self) -> Requirement {
        let requirement = match &self.name {
            Some(name) => Requirement::named("seen", &self.api_version, &self.kind, name),
            None => Requirement::all("seen", &self.api_version, &self.kind),
        };
        Requirement {
            namespace: self.namespace.clone(),
            ..requirement
        }
    }
}
