//! The journals of a machine, by their owners' uids.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Semaphore;

use super::journal::{Journal, OWNER, Shared};
use super::search::{search, streams};
use crate::protocol::{LogPage, LogQuery, Owner};
use crate::tree::{blocking, delete_in_background};

/// Leaves the other cores to the workloads.
const SEARCHES_AT_ONCE: usize = 4;
/// Lets a follower's lines gather, so that a talkative app costs it a search for each batch.
const GATHER: Duration = Duration::from_millis(15);

pub struct Logs {
    folder: PathBuf,
    shared: Arc<Shared>,
    journals: Mutex<HashMap<String, Arc<Journal>>>,
    searches: Arc<Semaphore>,
}

impl Logs {
    pub fn open(home: &Path, app_bytes: u64) -> Self {
        let logs = Self {
            folder: home.join("logs"),
            shared: Arc::default(),
            journals: Mutex::default(),
            searches: Arc::new(Semaphore::new(SEARCHES_AT_ONCE)),
        };
        logs.set_bound(app_bytes);
        for entry in fs::read_dir(&logs.folder).into_iter().flatten().flatten() {
            let text = fs::read(entry.path().join(OWNER)).unwrap_or_default();
            match serde_json::from_slice(&text) {
                Ok(owner) => drop(logs.journal(&owner)),
                Err(_) => delete_in_background(entry.path()),
            }
        }
        logs
    }

    pub fn set_bound(&self, app_bytes: u64) {
        self.shared.app_bytes.store(app_bytes, Ordering::Relaxed);
    }

    pub fn journal(&self, owner: &Owner) -> Arc<Journal> {
        let open = || {
            let folder = self.folder.join(&owner.uid);
            Journal::open(folder, owner.clone(), self.shared.clone())
        };
        let mut journals = self.journals.lock();
        (journals.entry(owner.uid.clone()).or_insert_with(open)).clone()
    }

    pub fn owners(&self) -> Vec<Owner> {
        let journals = self.journals.lock();
        journals.values().map(|it| it.owner.clone()).collect()
    }

    pub fn forget(&self, uid: &str) {
        let journal = self.journals.lock().remove(uid);
        journal.iter().for_each(|journal| journal.forget());
    }

    fn of(&self, uids: &[String]) -> Vec<Arc<Journal>> {
        let journals = self.journals.lock();
        let found = uids.iter().filter_map(|uid| journals.get(uid));
        found.cloned().collect()
    }

    pub async fn page(&self, mut query: LogQuery) -> std::io::Result<LogPage> {
        let mut written = self.shared.written.subscribe();
        loop {
            let turn = self.searches.clone().acquire_owned().await;
            // Read first: every line up to here can be found, and a later one might overtake another.
            let upto = self.shared.clock.load(Ordering::SeqCst);
            let (journals, asked) = (self.of(&query.owners), query.clone());
            let page = blocking(move || {
                let _turn = turn;
                Ok(search(&journals, upto, &asked))
            });
            let page = page.await?;
            if !query.wait || query.backward || !page.lines.is_empty() {
                return Ok(page);
            }
            query.after = page.cursor;
            loop {
                _ = written.changed().await;
                tokio::time::sleep(GATHER).await;
                written.mark_unchanged();
                let has_news = |journal: &Arc<Journal>| {
                    streams(&query).any(|stream| journal.last(stream) > query.after)
                };
                if self.of(&query.owners).iter().any(has_news) {
                    break;
                }
            }
        }
    }
}
