//! The logs of Services, for every door: a page of them, or a stream that follows.

mod params;
mod query;
mod reader;
mod routes;
mod sweep;

use futures::FutureExt;
use futures::stream::{self, BoxStream, StreamExt};
use serde::Serialize;
use setpoint_engine::Caller;
use setpoint_model::ObjectKey;
use setpoint_model::kinds::Verb;

pub use query::LogQuery;
pub(crate) use reader::Reader;
pub(crate) use routes::{of_deploy, of_service};
pub(crate) use sweep::keep_swept;

use crate::lines::Line;
use crate::objects::SERVICES;
use crate::{Error, Paas};

const DEFAULT_PAGE: usize = 100;
const MAX_SERVICES: usize = 100;

#[derive(Clone, Debug, Serialize)]
pub struct LogPage {
    /// In the order of the query.
    pub lines: Vec<Line>,
    /// Whether more lines match already.
    pub more: bool,
    /// The next page's `after`, or its `before` when going backward.
    pub cursor: String,
}

impl Paas {
    /// One page of the logs of these Services, merged by time. It takes `get` on each.
    pub async fn logs(
        &self,
        caller: &Caller,
        namespace: &str,
        services: &[String],
        query: &LogQuery,
    ) -> Result<LogPage, Error> {
        let mut asked = query.of(self.uids(caller, namespace, services)?)?;
        asked.limit = Some(query.limit.unwrap_or(DEFAULT_PAGE));
        let page = self.machine.logs(&asked).await?;
        Ok(LogPage {
            lines: page.lines.into_iter().map(Line::from).collect(),
            more: page.more,
            cursor: page.cursor.to_string(),
        })
    }

    /// Every line after the query's `after` or `since`, old and new, through restarts of the machine.
    ///
    /// It ends when the Services are gone or the server stops, and with an error when the caller's access lapses.
    pub fn follow_logs(
        &self,
        caller: &Caller,
        namespace: &str,
        services: &[String],
        query: &LogQuery,
    ) -> Result<BoxStream<'static, Result<Line, Error>>, Error> {
        query.check_followable()?;
        let uids = self.uids(caller, namespace, services)?;
        let reader = Reader::new(&self.machine, query.of(uids.clone())?);
        let pages = stream::unfold(reader, |mut reader| async {
            Some((stream::iter(reader.next().await), reader))
        });
        let (engine, caller) = (self.engine.clone(), caller.clone());
        let (namespace, services) = (namespace.to_owned(), services.to_vec());
        let end = async move {
            let mut changes = engine.store().subscribe(SERVICES);
            let exists = |(name, uid): (&String, &String)| {
                let key = ObjectKey::new(SERVICES, &namespace, name);
                (engine.store().get(&key)).is_some_and(|now| now.metadata().uid == *uid)
            };
            let gone = async {
                while services.iter().zip(&uids).any(exists) && changes.changed().await.is_ok() {}
            };
            tokio::select! {
                error = engine.lapsed(&caller, Verb::Get, SERVICES, &namespace) => Some(error),
                () = engine.stopped() => None,
                () = gone => None,
            }
        };
        let start = Some((pages.flatten().boxed(), end.boxed()));
        let lines = stream::unfold(start, |state| async {
            let (mut lines, mut end) = state?;
            let next = tokio::select! {
                biased;
                lapse = &mut end => Err(Error::from(lapse?)),
                line = lines.next() => Ok(line?),
            };
            let state = next.is_ok().then_some((lines, end));
            Some((next, state))
        });
        Ok(lines.boxed())
    }

    /// Logs and figures are kept by uid, so that no Service inherits those of an earlier one of its name.
    pub(crate) fn uids(
        &self,
        caller: &Caller,
        namespace: &str,
        services: &[String],
    ) -> Result<Vec<String>, Error> {
        let is_repeated = |(place, name)| services[..place].contains(name);
        if !(1..=MAX_SERVICES).contains(&services.len())
            || services.iter().enumerate().any(is_repeated)
        {
            let message = format!("name 1 to {MAX_SERVICES} services, each once");
            return Err(Error::Unreadable(message));
        }
        let uid = |name: &String| -> Result<String, Error> {
            let key = ObjectKey::new(SERVICES, namespace, name);
            Ok(self.engine.get(caller, &key)?.metadata().uid.clone())
        };
        services.iter().map(uid).collect()
    }
}
