//! Generated values. Each is a Secret of its own, so that adding or renewing one rolls only what uses it.

use std::collections::{BTreeMap, BTreeSet};

use paas_kinds::{API_VERSION, Env, EnvGroupSpec, EnvGroupStatus, EnvValue, SecretRef};
use setpoint_sdk::prelude::*;

use crate::pass::Pass;
use crate::world::of_kind;

const MARK: &str = ".generated";
/// Of a variable's name, how much goes into its Secret's. Variables that look alike share one.
const NAME_LENGTH: usize = 50;

#[derive(Clone, Copy)]
pub enum Owner<'a> {
    Service(&'a str),
    Group(&'a str),
}

/// The keys of each Secret.
type Wanted = BTreeMap<String, BTreeSet<String>>;

impl Owner<'_> {
    /// Whether a Secret of this name comes by itself.
    pub fn made(name: &str) -> bool {
        name.contains(MARK)
    }

    fn secret(self, variable: &str) -> String {
        let words = variable.to_ascii_lowercase().replace(['_', '.', ':'], "-");
        let words = &words[..words.floor_char_boundary(NAME_LENGTH)];
        let name = match self {
            Self::Service(name) => format!("{name}{MARK}-{words}"),
            Self::Group(name) => format!("{name}.group{MARK}-{words}"),
        };
        name.trim_end_matches('-').into()
    }

    /// The env with a reference to its Secret in place of each generated value.
    pub fn refer(self, env: &Env) -> Env {
        let refer = |(variable, value): (&String, &EnvValue)| {
            let value = match value {
                EnvValue::Generated { .. } => EnvValue::Secret {
                    secret_ref: SecretRef {
                        name: self.secret(variable),
                        key: variable.clone(),
                        part: None,
                    },
                },
                other => other.clone(),
            };
            (variable.clone(), value)
        };
        env.iter().map(refer).collect()
    }

    fn want(self, env: &Env, wanted: &mut Wanted) {
        for (variable, value) in env {
            if matches!(value, EnvValue::Generated { .. }) {
                let keys = wanted.entry(self.secret(variable)).or_default();
                keys.insert(variable.clone());
            }
        }
    }
}

fn secrets(wanted: Wanted) -> Vec<Child> {
    let secret = |(name, keys): (String, _)| {
        let object = json!({"apiVersion": API_VERSION, "kind": "Secret", "metadata": {"name": name}, "spec": {"generate": keys}});
        Child::new(format!("Secret/{name}"), object)
    };
    wanted.into_iter().map(secret).collect()
}

impl Pass<'_> {
    /// A value stays for as long as any Deploy that can run has it.
    pub fn generated_secrets(&self) -> Vec<Child> {
        let (owner, mut wanted) = (Owner::Service(&self.service.name), Wanted::new());
        owner.want(&self.spec.template.env, &mut wanted);
        for status in self.history.deploys.iter().map(|deploy| &deploy.status) {
            if status.build.is_some() || status.phase.is_unfinished() {
                owner.want(&status.template.env, &mut wanted);
            }
        }
        secrets(wanted)
    }
}

/// A group does not know who still runs with a variable that it has lost, so its values go only with it.
pub fn compose_group(request: &Compose) -> Result<Composed, Failure> {
    let spec: EnvGroupSpec = request.composite.spec.parse()?;
    let mut wanted = Wanted::new();
    for secret in of_kind(&request.observed, "Secret") {
        let keys = secret.spec["data"].as_object().into_iter().flatten();
        let keys = keys.map(|(key, _)| key.clone()).collect();
        wanted.insert(secret.metadata.name.clone(), keys);
    }
    Owner::Group(&request.composite.metadata.name).want(&spec.env, &mut wanted);
    let mut answer = request.pass_on();
    answer.desired.children.extend(secrets(wanted));
    let status = EnvGroupStatus {
        variables: spec.env.len(),
        files: spec.secret_files.len(),
    };
    if let Value::Object(status) = serde_json::to_value(status)? {
        answer.desired.status.extend(status);
    }
    Ok(answer)
}
