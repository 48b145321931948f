//! A policy that allows only some git repositories and image registries.

mod place;

use setpoint_sdk::prelude::*;

use self::place::{GitPrefix, Place, Registry};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [{"rule": "has(self.git) || has(self.registries)", "message": "set git, registries or both"}]))]
struct Settings {
    /// URL prefixes, such as `https://github.com/acme`. Any URL is allowed when this is absent.
    #[schemars(with = "Option<Vec<String>>")]
    git: Option<Vec<GitPrefix>>,
    /// Such as `ghcr.io` or `ghcr.io/acme`. Any image is allowed when this is absent.
    #[schemars(with = "Option<Vec<String>>")]
    registries: Option<Vec<Registry>>,
    /// The fields that hold git URLs. A list on the way stands for each of its items.
    #[serde(default = "git_paths")]
    git_paths: Vec<String>,
    /// The fields that hold images.
    #[serde(default = "image_paths")]
    image_paths: Vec<String>,
}

fn git_paths() -> Vec<String> {
    vec!["spec.source.git.url".into()]
}

fn image_paths() -> Vec<String> {
    vec!["spec.source.image".into()]
}

#[policy]
fn review(request: Review<Settings, Value>) -> Verdict {
    let (settings, mut violations) = (&request.settings, Vec::new());
    let mut check = |paths: &[String], read: fn(&str) -> Option<Place>, allowed: Vec<&Place>| {
        for (path, value) in paths.iter().flat_map(|path| find(&request.object, path)) {
            let place = value.as_str().and_then(read);
            if !place.is_some_and(|place| allowed.iter().any(|prefix| prefix.holds(&place))) {
                // The value is left out, since a URL may carry a password.
                let names = Vec::from_iter(allowed.iter().map(ToString::to_string)).join(", ");
                let message = format!("must be a plain address under one of [{names}]");
                violations.push(Violation::new(path, message));
            }
        }
    };
    if let Some(prefixes) = &settings.git {
        let allowed = prefixes.iter().map(|prefix| &prefix.0).collect();
        check(&settings.git_paths, Place::of_url, allowed);
    }
    if let Some(registries) = &settings.registries {
        let allowed = registries.iter().map(|registry| &registry.0).collect();
        check(&settings.image_paths, Place::of_image, allowed);
    }
    violations.into_iter().collect()
}

/// The values at a dotted path, each with its own path.
fn find<'a>(object: &'a Value, path: &str) -> Vec<(String, &'a Value)> {
    let mut found = vec![(String::new(), object)];
    for step in path.split('.').filter(|step| !step.is_empty()) {
        let name = step.split('[').next().unwrap_or(step);
        for (at, parent) in std::mem::take(&mut found) {
            let at = if at.is_empty() {
                name.into()
            } else {
                format!("{at}.{name}")
            };
            spread(at, &parent[name], &mut found);
        }
    }
    found
}

fn spread<'a>(at: String, value: &'a Value, found: &mut Vec<(String, &'a Value)>) {
    match value {
        Value::Null => {}
        Value::Array(items) => {
            for (index, item) in items.iter().enumerate() {
                spread(format!("{at}[{index}]"), item, found);
            }
        }
        _ => found.push((at, value)),
    }
}
