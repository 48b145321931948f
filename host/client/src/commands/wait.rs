use std::str::FromStr;
use std::time::{Duration, Instant};

use crate::error::Failures;
use crate::readiness::{wait_for, wait_until_gone};
use crate::selection::Selection;
use crate::terminal::report;
use crate::{Error, duration};

#[derive(Debug, clap::Args)]
pub struct Wait {
    #[command(flatten)]
    selection: Selection,
    /// Ready, condition=NAME or delete
    #[arg(long = "for", value_name = "WHAT", default_value = "Ready")]
    goal: Goal,
    /// How long to wait for all of them; 0 checks once
    #[arg(long, default_value = "10m", value_parser = duration::parse)]
    timeout: Duration,
    /// Wait for every object of the kind
    #[arg(long)]
    all: bool,
}

#[derive(Debug, Clone, PartialEq)]
enum Goal {
    Condition(String),
    Gone,
}

impl FromStr for Goal {
    type Err = &'static str;

    fn from_str(word: &str) -> Result<Self, Self::Err> {
        if word.eq_ignore_ascii_case("delete") || word.eq_ignore_ascii_case("deleted") {
            return Ok(Self::Gone);
        }
        let condition = word.strip_prefix("condition=").unwrap_or(word);
        let (name, status) = condition.split_once('=').unwrap_or((condition, "true"));
        let mut letters = name.chars();
        match letters
            .next()
            .filter(|_| status.eq_ignore_ascii_case("true"))
        {
            Some(first) => Ok(Self::Condition(
                first.to_uppercase().chain(letters).collect(),
            )),
            None => Err("use Ready, delete, or condition=NAME for a condition to become true"),
        }
    }
}

impl Wait {
    pub async fn run(self) -> Result<(), Error> {
        self.selection.check_explicit(self.all)?;
        let deadline = Instant::now() + self.timeout;
        let (client, targets) = self.selection.targets().await?;
        if targets.is_empty() && self.goal != Goal::Gone {
            return Err(Error::Failed(
                "no object matches, so there is nothing to wait for".into(),
            ));
        }
        let mut failures = Failures::default();
        for target in &targets {
            let (result, outcome) = match &self.goal {
                Goal::Condition(name) => (
                    wait_for(&client, target, name, deadline).await,
                    "condition met",
                ),
                Goal::Gone => (
                    wait_until_gone(&client, target, None, deadline).await,
                    "deleted",
                ),
            };
            if failures.check(&target.label(), result)?.is_some() {
                report(&format!("{} {outcome}", target.label()));
            }
        }
        failures.finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn kubectls_spellings_are_taken() {
        for word in ["Ready", "ready", "condition=ready", "condition=Ready=True"] {
            assert_eq!(word.parse(), Ok(Goal::Condition("Ready".into())));
        }
        assert_eq!("delete".parse(), Ok(Goal::Gone));
        for word in ["condition=", "condition=Ready=False", "jsonpath={.a}=b"] {
            assert!(word.parse::<Goal>().is_err(), "{word}");
        }
    }
}
