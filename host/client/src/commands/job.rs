use std::time::Duration;

use serde_json::{Value, json};

use crate::api::{ApiPath, Client, back_off};
use crate::readiness::holds;
use crate::render::text;
use crate::selection::Place;
use crate::terminal::{note, print, report};
use crate::{Error, duration};

/// About half a minute of tries, which outlasts a restart of the server.
const RECONNECTS: u32 = 18;

#[derive(Debug, clap::Args)]
pub struct Job {
    #[command(subcommand)]
    action: Action,
}

#[derive(Debug, clap::Subcommand)]
enum Action {
    /// Run a command once in a service's live artifact, or a cron service now. Exits as the command does
    Run {
        /// The service
        service: String,
        /// How long the command may run [default: 12h]
        #[arg(long, value_parser = duration::parse)]
        timeout: Option<Duration>,
        /// Print the job's name, and do not wait
        #[arg(short, long)]
        detach: bool,
        /// A program and its arguments, or one shell command [default: a cron service's own]
        #[arg(last = true)]
        command: Vec<String>,
        #[command(flatten)]
        place: Place,
    },
    /// Stop a job, and wait until it has ended
    Cancel {
        /// The job
        name: String,
        #[command(flatten)]
        place: Place,
    },
    /// Print a job's output
    Logs {
        /// The job
        name: String,
        /// Go on until the job has ended
        #[arg(short, long)]
        follow: bool,
        #[command(flatten)]
        place: Place,
    },
}

fn connect(place: &Place) -> Result<(Client, ApiPath), Error> {
    let jobs = ApiPath::namespaced(place.namespace(), "jobs");
    Ok((Client::connect(&place.connection)?, jobs))
}

impl Job {
    pub async fn run(self) -> Result<(), Error> {
        match self.action {
            Action::Run {
                service,
                timeout,
                detach,
                command,
                place,
            } => {
                let (client, jobs) = connect(&place)?;
                let job = json!({
                    "apiVersion": "setpoint/v1",
                    "kind": "Job",
                    "metadata": {"generateName": format!("{service}-")},
                    "spec": {"service": service, "command": script(&command), "timeoutSeconds": timeout.map(|time| time.as_secs())},
                });
                let name = text(&client.post_once(&jobs, &job).await?.object["metadata"]["name"]);
                if detach {
                    return print(&name);
                }
                note(&format!("Running as job {name}"));
                let status = &follow(&client, &jobs.join(&name)).await?["status"];
                match status["exitCode"].as_u64().map(u8::try_from) {
                    _ if status["phase"] == "Succeeded" => Ok(()),
                    Some(Ok(code @ 1..)) => Err(Error::Exited(code, text(&status["message"]))),
                    _ => Err(Error::Failed(format!(
                        "{name}: {}",
                        text(&status["message"])
                    ))),
                }
            }
            Action::Cancel { name, place } => {
                let (client, jobs) = connect(&place)?;
                let job = jobs.join(&name);
                client.post(&job.clone().join("cancel"), &json!({})).await?;
                let waiting = job.query("wait", "Ready");
                loop {
                    let job = client.get(&waiting).await?;
                    if has_ended(&job) {
                        let phase = text(&job["status"]["phase"]).to_lowercase();
                        report(&format!("job/{name} {phase}"));
                        return Ok(());
                    }
                }
            }
            Action::Logs {
                name,
                follow: follows,
                place,
            } => {
                let (client, jobs) = connect(&place)?;
                match follows {
                    true => follow(&client, &jobs.join(&name)).await.map(drop),
                    false => show(&client, &jobs.join(&name), false, &mut None).await,
                }
            }
        }
    }
}

/// One word is a script already. Several stay the words that they are.
fn script(words: &[String]) -> Option<String> {
    let quote = |word: &String| {
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"_-./:@".contains(&byte);
        match !word.is_empty() && word.bytes().all(is_plain) {
            true => word.clone(),
            false => format!("'{}'", word.replace('\'', r"'\''")),
        }
    };
    match words {
        [] => None,
        [script] => Some(script.clone()),
        words => Some(Vec::from_iter(words.iter().map(quote)).join(" ")),
    }
}

fn has_ended(job: &Value) -> bool {
    holds(job, "Ready") || holds(job, "Stalled")
}

/// Prints the output that comes after `cursor`, and moves that on.
async fn show(
    client: &Client,
    job: &ApiPath,
    follows: bool,
    cursor: &mut Option<String>,
) -> Result<(), Error> {
    let logs = job.clone().join("logs").query("follow", follows);
    let logs = logs.query_if("after", cursor.as_ref());
    let mut lines = client.stream(&logs).await?;
    while let Some(line) = lines.next_json().await? {
        print(&text(&line["text"]))?;
        *cursor = Some(text(&line["cursor"]));
    }
    Ok(())
}

/// Prints all of the output, and returns the Job once it has ended.
async fn follow(client: &Client, path: &ApiPath) -> Result<Value, Error> {
    let (mut cursor, mut failures) = (None, 0);
    loop {
        let attempt = async {
            let job = client.get(path).await?;
            failures = 0;
            show(client, path, true, &mut cursor).await?;
            Ok::<_, Error>(job)
        };
        match attempt.await {
            Ok(job) if has_ended(&job) => return Ok(job),
            Ok(_) => {}
            Err(error) if error.is_transient() && failures < RECONNECTS => failures += 1,
            Err(error) => return Err(error),
        }
        back_off(failures).await;
    }
}
