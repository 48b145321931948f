//! What one replica asks another, about the little that the loop keeps only in memory.

use std::time::{Duration, Instant};

use futures::future::join_all;
use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;
use setpoint_model::{ObjectKey, Revision};
use setpoint_store::Entry;

use crate::catalog::Realizer;
use crate::requests::KeptIntent;
use crate::{Engine, Error};

const PATIENCE: Duration = Duration::from_secs(2);
/// Between two warnings that a replica does not answer.
const COMPLAINT_INTERVAL: Duration = Duration::from_secs(60);

/// Keys are in their text form.
#[derive(Serialize, Deserialize)]
pub(crate) enum Question {
    /// Whether the loop is done with this version of an object.
    Settled(String, Revision),
    /// The observations since then, by the clock of the replica that is asked.
    Observations(Option<Timestamp>),
    /// The objects whose last passes read any of these.
    Readers(Vec<String>),
    /// A composite's last run.
    Recording(String),
    /// The pass that is held for the plan of this id.
    Hold(String),
    /// The intents of the plan of this id.
    Plan(String),
}

impl Engine {
    /// The door has made sure that it is a replica that asks.
    pub async fn answer_replica(&self, question: &[u8]) -> Result<String, Error> {
        let question = serde_json::from_slice(question)
            .map_err(|error| Error::Unreadable(format!("cannot read the question: {error}")))?;
        if !matches!(question, Question::Observations(_)) {
            self.store.catch_up().await?;
        }
        let answer = match question {
            Question::Settled(key, revision) => {
                let key = ObjectKey::parse(&key).filter(|key| self.duty(key.namespace()).is_some());
                let present = || {
                    self.store
                        .get(key.as_ref()?)
                        .filter(|it| it.revision == revision)
                };
                json!(present().is_some_and(|entry| self.is_settled(&entry)) && present().is_some())
            }
            Question::Observations(since) => json!(self.news(since)),
            Question::Readers(keys) => json!(self.readers_of(&keys)),
            Question::Recording(key) => {
                json!(ObjectKey::parse(&key).and_then(|key| self.own_recording(&key)))
            }
            Question::Hold(id) => json!(self.describe_hold(&id)),
            Question::Plan(id) => {
                let kept =
                    |intents: Vec<_>| Vec::from_iter(intents.into_iter().map(KeptIntent::from));
                json!(self.plans.get(&id).map(kept))
            }
        };
        Ok(answer.to_string())
    }

    /// None if there is no answer.
    pub(crate) async fn ask_replica<T: DeserializeOwned>(
        &self,
        url: &str,
        question: &Question,
    ) -> Option<T> {
        let replicas = self.replicas.as_ref()?;
        let asking = (replicas.own.messenger)(url, json!(question).to_string().into_bytes());
        let cause = match tokio::time::timeout(PATIENCE, asking).await {
            Ok(Ok(answer)) => match serde_json::from_slice(&answer) {
                Ok(answer) => return Some(answer),
                Err(error) => error.to_string(),
            },
            Ok(Err(cause)) => cause,
            Err(_) => format!("no answer within {PATIENCE:?}"),
        };
        let mut complained = replicas.complained.lock();
        if complained.is_none_or(|at| at.elapsed() > COMPLAINT_INTERVAL) {
            *complained = Some(Instant::now());
            tracing::warn!(
                "cannot ask the replica at {url} ({cause}): if it runs, check its --advertise"
            );
        }
        None
    }

    /// The answers of those that give one.
    pub(crate) async fn ask_others<T: DeserializeOwned>(&self, question: Question) -> Vec<T> {
        let others = self.replicas.as_ref().map(|replicas| replicas.others());
        let others = others.unwrap_or_default();
        let asked = Vec::from_iter(
            others
                .iter()
                .map(|member| self.ask_replica(&member.url, &question)),
        );
        join_all(asked).await.into_iter().flatten().collect()
    }

    /// Whether the replica that passes over the object knows of nothing new, if that is another.
    pub(crate) async fn is_settled_elsewhere(&self, entry: &Entry) -> bool {
        let (catalog, key) = (self.catalog(), &entry.key);
        let has_passes = catalog.get(key.resource()).is_some_and(|kind| {
            kind.is_record() || !matches!(catalog.realizer(kind), Realizer::None)
        });
        if !has_passes || self.duty(key.namespace()).is_some() {
            return self.is_settled(entry);
        }
        let Some(url) = self.holder_url(key.namespace()) else {
            return false;
        };
        let question = Question::Settled(key.as_str().into(), entry.revision);
        self.ask_replica(&url, &question).await.unwrap_or(false)
    }
}
