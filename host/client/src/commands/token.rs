use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::approval;
use crate::api::{ApiPath, Client, Connection};
use crate::error::Failures;
use crate::render::{Data, Table, age, items, text};
use crate::terminal::{note, print, report};
use crate::{Error, duration};

#[derive(Debug, clap::Args)]
pub struct Token {
    #[command(subcommand)]
    action: Action,
    /// The token's namespace; without it, the token is good in all of them
    #[arg(short, long, global = true)]
    namespace: Option<String>,
    #[command(flatten)]
    connection: Connection,
}

#[derive(Debug, clap::Subcommand)]
enum Action {
    /// Print a new token, which is never shown again
    Create {
        /// viewer, developer, admin, or a Role of your own
        #[arg(long)]
        role: String,
        /// The name to list and revoke it by [default: generated]
        #[arg(long)]
        name: Option<String>,
        /// How long it lasts, as in 24h or 30d [default: until revoked]
        #[arg(long, value_name = "DURATION", value_parser = duration::parse)]
        expires: Option<Duration>,
        /// If a policy holds it for approval, wait for the decision
        #[arg(long)]
        wait: bool,
    },
    /// List the tokens of a namespace, or without -n all tokens
    List {
        /// Print them as the API gives them
        #[arg(short, long, value_name = "FORMAT")]
        output: Option<Data>,
    },
    /// End tokens at once
    Revoke {
        #[arg(value_name = "NAME", required = true)]
        names: Vec<String>,
    },
}

impl Token {
    pub async fn run(self) -> Result<(), Error> {
        let client = Client::connect(&self.connection)?;
        let (kind, collection) = match &self.namespace {
            Some(namespace) => ("Token", ApiPath::namespaced(namespace, "tokens")),
            None => ("GlobalToken", ApiPath::global("globaltokens")),
        };
        let label = |name: &str| format!("{}/{name}", kind.to_lowercase());
        match self.action {
            Action::Create {
                role,
                name,
                expires,
                wait,
            } => {
                let request = request(kind, &role, name, expires)?;
                let answer = match wait {
                    true => approval::post_and_wait(&client, &collection, &request).await,
                    false => client.post(&collection, &request).await,
                };
                if matches!(answer, Err(Error::Held(_))) {
                    note(
                        "a held token is shown only to a command that waits for it: reject this one, and ask again with --wait",
                    );
                }
                let created = answer?.object;
                let token = created["token"]
                    .as_str()
                    .ok_or(Error::Unreadable("it holds no token".into()))?;
                note(&format!(
                    "{} created",
                    label(&text(&created["metadata"]["name"]))
                ));
                print(token)
            }
            Action::List { output } => {
                let mut tokens = items(&client.get(&collection).await?["items"]).to_vec();
                if self.namespace.is_none() {
                    tokens.extend_from_slice(items(
                        &client.get(&ApiPath::global("tokens")).await?["items"],
                    ));
                }
                match output {
                    Some(data) => data.print(&json!({"items": tokens})),
                    None => print(&table(&tokens)),
                }
            }
            Action::Revoke { names } => {
                let mut failures = Failures::default();
                for name in names {
                    let deleted = client.delete(&collection.clone().join(&name)).await;
                    if failures.check(&label(&name), deleted)?.is_some() {
                        report(&format!("{} revoked", label(&name)));
                    }
                }
                failures.finish()
            }
        }
    }
}

fn request(
    kind: &str,
    role: &str,
    name: Option<String>,
    expires: Option<Duration>,
) -> Result<Value, Error> {
    let metadata = match name {
        Some(name) => json!({"name": name}),
        None => json!({"generateName": format!("{role}-")}),
    };
    let mut spec = json!({"role": role});
    if let Some(expires) = expires {
        let end = Timestamp::now()
            .checked_add(expires)
            .ok()
            .filter(|_| !expires.is_zero());
        let end = end.ok_or(Error::Usage(
            "--expires is out of range: leave it out for a token that lasts".into(),
        ))?;
        spec["expiresAt"] = format!("{end:.3}").into();
    }
    Ok(json!({"apiVersion": "setpoint/v1", "kind": kind, "metadata": metadata, "spec": spec}))
}

fn table(tokens: &[Value]) -> String {
    let (mut table, now) = (
        Table::new(&["NAMESPACE", "NAME", "ROLE", "EXPIRES", "AGE"]),
        Timestamp::now(),
    );
    for token in tokens {
        let (metadata, spec) = (&token["metadata"], &token["spec"]);
        table.push([
            metadata["namespace"].as_str().unwrap_or("*").into(),
            text(&metadata["name"]),
            text(&spec["role"]),
            spec["expiresAt"].as_str().unwrap_or("never").into(),
            age(&metadata["creationTimestamp"], now),
        ]);
    }
    table.take()
}
