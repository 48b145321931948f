//! Brings each replica's observations and figures to the others, so that any of them shows an object alike.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use futures::future::join_all;
use jiff::Timestamp;
use parking_lot::RwLock;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use setpoint_model::ObjectKey;
use setpoint_store::Member;

use super::observations::Observation;
use crate::Engine;
use crate::replicas::Question;

const INTERVAL: Duration = Duration::from_secs(1);

#[derive(Serialize, Deserialize)]
pub(crate) struct News {
    at: Timestamp,
    observations: Vec<(String, Timestamp, bool)>,
    /// All that there are.
    figures: Vec<(String, Value)>,
}

/// By the other replica's session.
#[derive(Default)]
pub(super) struct Heard(RwLock<HashMap<String, Told>>);

#[derive(Default)]
struct Told {
    at: Timestamp,
    observations: HashMap<ObjectKey, (Timestamp, bool)>,
    /// How many there were when those of deleted objects were last dropped.
    swept_at: usize,
    with_figures: HashSet<ObjectKey>,
}

impl Engine {
    pub(crate) fn news(&self, since: Option<Timestamp>) -> News {
        let (at, observations) = (Timestamp::now(), &self.reconciler.observations);
        let figures = observations.figures.all().into_iter();
        let own = figures.filter(|(key, _)| self.duty(key.namespace()).is_some());
        News {
            at,
            observations: observations.since(since),
            figures: Vec::from_iter(own.map(|(key, all)| (key.as_str().into(), all.into()))),
        }
    }

    /// What the replica that passes over the object last said of it.
    pub(super) fn heard_of(&self, key: &ObjectKey) -> Option<Observation> {
        let holder = self.replicas.as_ref()?.other_holder(key.namespace())?;
        let written = self.store.get(key)?.at;
        let heard = self.reconciler.heard.0.read();
        let told = heard.get(&holder.session)?;
        let (at, is_derived) = *told.observations.get(key)?;
        let at = if is_derived { told.at } else { at };
        Some(Observation::heard(at.max(written), is_derived))
    }

    pub(crate) async fn listen_to_others(&self) {
        while let Some(replicas) = &self.replicas {
            let others = replicas.others();
            let is_over = |session: &String| others.iter().all(|it| it.session != *session);
            let over = Vec::from_iter(
                (self.reconciler.heard.0.write()).extract_if(|session, _| is_over(session)),
            );
            for (_, told) in over {
                self.drop_figures(told.with_figures.iter());
            }
            join_all(Vec::from_iter(
                others.iter().map(|member| self.hear(member)),
            ))
            .await;
            tokio::time::sleep(INTERVAL).await;
        }
    }

    async fn hear(&self, member: &Member) {
        let heard = &self.reconciler.heard.0;
        let since = heard.read().get(&member.session).map(|told| told.at);
        let question = Question::Observations(since);
        let Some(news) = self.ask_replica::<News>(&member.url, &question).await else {
            return;
        };
        let mut with_figures = HashSet::new();
        for (key, figures) in news.figures {
            let key = ObjectKey::parse(&key).filter(|key| self.duty(key.namespace()).is_none());
            if let Some(key) = key {
                self.reconciler
                    .observations
                    .figures
                    .set(&key, Some(figures));
                with_figures.insert(key);
            }
        }
        let mut heard = heard.write();
        let told = heard.entry(member.session.clone()).or_default();
        self.drop_figures(told.with_figures.difference(&with_figures));
        (told.at, told.with_figures) = (news.at, with_figures);
        for (key, at, is_derived) in news.observations {
            (told.observations).extend(ObjectKey::parse(&key).map(|key| (key, (at, is_derived))));
        }
        if told.observations.len() > 2 * told.swept_at + 1024 {
            (told.observations).retain(|key, _| self.store.get(key).is_some());
            told.swept_at = told.observations.len();
        }
    }

    fn drop_figures<'a>(&self, keys: impl Iterator<Item = &'a ObjectKey>) {
        for key in keys.filter(|key| self.duty(key.namespace()).is_none()) {
            self.reconciler.observations.figures.set(key, None);
        }
    }
}
