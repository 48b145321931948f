use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish};
use serde::Deserialize;

use crate::Error;
use crate::api::{ApiPath, Client, back_off};
use crate::render::text;
use crate::terminal::{note, one_line};

/// About half a minute of tries, which outlasts a restart of the server.
const RECONNECTS: u32 = 18;

/// How a deploy ended. Its text is safe for a terminal.
#[derive(Debug, Deserialize)]
pub struct Outcome {
    pub live: bool,
    pub url: Option<String>,
    pub message: Option<String>,
}

/// Shows a Deploy's phases and log on stderr until it ends.
pub async fn follow_deploy(
    client: &Client,
    namespace: &str,
    deploy: &str,
) -> Result<Outcome, Error> {
    let path = ApiPath::namespaced(namespace, "deploys")
        .join(deploy)
        .join("progress");
    let mut view = View::new();
    let mut failures = 0;
    loop {
        let before = view.lines;
        let error = match view.follow(client, &path).await {
            Ok(Some(outcome)) => return Ok(outcome),
            Ok(None) => Error::Failed(format!(
                "lost sight of deploy {deploy}: `setpoint describe deploy {deploy}` shows how it went"
            )),
            Err(error) if error.is_transient() => error,
            Err(error) => return Err(error),
        };
        failures = if view.lines > before { 0 } else { failures + 1 };
        if failures > RECONNECTS {
            return Err(error);
        }
        back_off(failures).await;
    }
}

struct View {
    /// Draws nothing when stderr is no terminal.
    spinner: ProgressBar,
    phase: String,
    /// How many lines of the log have been shown: a new connection starts with them again.
    lines: usize,
}

impl View {
    fn new() -> Self {
        let spinner = ProgressBar::new_spinner().with_finish(ProgressFinish::AndClear);
        spinner.enable_steady_tick(Duration::from_millis(100));
        Self {
            spinner,
            phase: String::new(),
            lines: 0,
        }
    }

    async fn follow(&mut self, client: &Client, path: &ApiPath) -> Result<Option<Outcome>, Error> {
        let mut stream = client.stream(path).await?;
        let mut lines = 0;
        while let Some(step) = stream.next_json().await? {
            if let Some(line) = step.get("log") {
                lines += 1;
                if lines > self.lines {
                    self.lines = lines;
                    self.say(&format!("    {}", text(line.get("text").unwrap_or(line))));
                }
            } else if let Some(phase) = step["phase"].as_str().filter(|&phase| phase != self.phase)
            {
                self.phase = phase.into();
                self.spinner.set_message(one_line(phase));
                self.say(&format!("==> {phase}"));
            } else if let Some(done) = step.get("done") {
                let Outcome { live, url, message } = Outcome::deserialize(done)?;
                let clean = |text: Option<String>| {
                    text.filter(|text| !text.is_empty())
                        .map(|text| crate::plain(&text))
                };
                return Ok(Some(Outcome {
                    live,
                    url: clean(url),
                    message: clean(message),
                }));
            }
        }
        Ok(None)
    }

    fn say(&self, line: &str) {
        self.spinner.suspend(|| note(line));
    }
}
