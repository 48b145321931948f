//! A watch is a position in the log that its reader moves. It buffers nothing, so it cannot slow a writer.

use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use futures::future::BoxFuture;
use setpoint_model::Revision;
use setpoint_model::kinds::Verb;
use setpoint_store::{Change, Entry};
use tokio::sync::watch;
use tokio::time::{Instant, Interval, MissedTickBehavior};
use tokio_util::task::task_tracker::TaskTrackerToken;

use super::list::range;
use crate::{Caller, Engine, Error, Filter};

const BOOKMARK_INTERVAL: Duration = Duration::from_secs(5);
/// The most objects that one batch of the initial state has.
const BATCH: usize = 128;

pub enum WatchEvent {
    Added(Arc<Entry>),
    Modified(Arc<Entry>),
    /// It is gone, or has left the selection.
    Deleted(Arc<Entry>),
    /// Everything up to this revision has been sent.
    Bookmark(Revision),
}

pub struct Watch {
    engine: Arc<Engine>,
    resource: String,
    namespace: String,
    filter: Filter,
    position: Revision,
    state: State,
    /// The last read reached the head, so there is nothing to read until `changed` says so.
    is_caught_up: bool,
    changed: watch::Receiver<()>,
    bookmarks: Interval,
    _open: TaskTrackerToken,
    /// Resolves with why the caller lost the right to watch, or with none when the server stops.
    interrupted: BoxFuture<'static, Option<Error>>,
}

enum State {
    /// Sending what existed at the start, by revision, so that event ids only grow.
    Listing(std::vec::IntoIter<Arc<Entry>>),
    /// Reading from before what memory holds.
    CatchingUp,
    Following,
    Ended,
}

impl Engine {
    /// The changes after a revision. Without one, it starts with what exists.
    pub fn watch(
        self: &Arc<Self>,
        caller: &Caller,
        resource: &str,
        namespace: &str,
        filter: Filter,
        since: Option<Revision>,
    ) -> Result<Watch, Error> {
        self.authorize(
            caller,
            Verb::Watch,
            self.catalog().kind(resource)?,
            namespace,
        )?;
        let changed = self.store.subscribe(resource);
        let (position, state) = match since {
            Some(since) => self
                .store
                .check_resumable(since)
                .map(|()| (since, State::CatchingUp))?,
            None => {
                let (revision, mut entries) = self.store.list(range(resource, namespace));
                entries.sort_unstable_by_key(|entry| entry.revision);
                (revision, State::Listing(entries.into_iter()))
            }
        };
        let mut bookmarks =
            tokio::time::interval_at(Instant::now() + BOOKMARK_INTERVAL, BOOKMARK_INTERVAL);
        bookmarks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let (engine, caller, place) = (
            self.clone(),
            caller.clone(),
            (resource.to_owned(), namespace.to_owned()),
        );
        let interrupted = async move {
            tokio::select! {
                error = engine.lapsed(&caller, Verb::Watch, &place.0, &place.1) => Some(error),
                () = engine.stopped() => None,
            }
        };
        Ok(Watch {
            engine: self.clone(),
            resource: resource.into(),
            namespace: namespace.into(),
            filter,
            position,
            state,
            is_caught_up: false,
            changed,
            bookmarks,
            _open: self.watches.token(),
            interrupted: tokio::task::coop::unconstrained(interrupted).boxed(),
        })
    }
}

impl Watch {
    /// The next events, or none when the watch is over. One that is ended for being too slow, or
    /// because the server stops, gets a last bookmark to resume from. It may be cancelled.
    pub async fn next(&mut self) -> Option<Result<Vec<WatchEvent>, Error>> {
        if matches!(self.state, State::Ended) {
            return None;
        }
        let events = self.advance().await;
        if events.is_err() {
            self.state = State::Ended;
        }
        Some(events)
    }

    async fn advance(&mut self) -> Result<Vec<WatchEvent>, Error> {
        let mut bookmark_due = false;
        loop {
            if self.is_caught_up {
                tokio::select! {
                    biased;
                    cause = &mut self.interrupted => return self.end(cause),
                    _ = self.bookmarks.tick() => bookmark_due = true,
                    _ = self.changed.changed() => {}
                }
                self.is_caught_up = false;
            } else if let Some(cause) = (&mut self.interrupted).now_or_never() {
                return self.end(cause);
            }
            if let State::Listing(entries) = &mut self.state {
                let matching = entries.filter(|entry| self.filter.matches(entry));
                let mut events: Vec<_> = matching.take(BATCH).map(WatchEvent::Added).collect();
                if events.len() < BATCH {
                    events.push(WatchEvent::Bookmark(self.position));
                    self.state = State::CatchingUp;
                }
                return Ok(events);
            }
            self.changed.mark_unchanged();
            let range = range(&self.resource, &self.namespace);
            if matches!(self.state, State::Following)
                && !self.engine.store.is_recent(range, self.position)
            {
                return self.end(None);
            }
            let batch = self.engine.store.changes(range, self.position).await?;
            (self.position, self.is_caught_up) = (batch.upto, batch.caught_up);
            if batch.caught_up {
                self.state = State::Following;
            }
            let mut events: Vec<_> = batch
                .changes
                .into_iter()
                .filter_map(|change| self.event(change))
                .collect();
            if events.is_empty() && bookmark_due {
                events.push(WatchEvent::Bookmark(self.position));
            }
            if !events.is_empty() {
                return Ok(events);
            }
        }
    }

    fn end(&mut self, cause: Option<Error>) -> Result<Vec<WatchEvent>, Error> {
        // Midway through the initial state there is no position to resume from.
        let listing = matches!(
            std::mem::replace(&mut self.state, State::Ended),
            State::Listing(_)
        );
        match cause {
            Some(error) => Err(error),
            None if listing => Err(setpoint_store::Error::Closed.into()),
            None => Ok(vec![WatchEvent::Bookmark(self.position)]),
        }
    }

    fn event(&self, Change { entry, previous }: Change) -> Option<WatchEvent> {
        let was = previous.is_some_and(|previous| self.filter.matches(&previous));
        let is = !entry.flags.gone && self.filter.matches(&entry);
        match (was, is) {
            (false, true) => Some(WatchEvent::Added(entry)),
            (true, true) => Some(WatchEvent::Modified(entry)),
            (true, false) => Some(WatchEvent::Deleted(entry)),
            (false, false) => None,
        }
    }
}
