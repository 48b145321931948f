//! What is known of each site's files, within one budget for all sites.

use std::collections::{HashMap, VecDeque};
use std::io;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Weak};

use cap_std::fs::Dir;
use parking_lot::{Mutex, RwLock};
use tokio::sync::OnceCell;

use super::asset::Entry;

const BUDGET_BYTES: usize = 128 << 20;
const BYTES_PER_ENTRY: usize = 1024;

/// A folder whose files no longer change. To publish others, route a new one.
pub struct Site {
    root: Dir,
    slots: RwLock<HashMap<Arc<str>, Arc<Slot>>>,
}

#[derive(Default)]
struct Slot {
    entry: OnceCell<Entry>,
    /// Since the eviction last came by.
    is_used: AtomicBool,
}

/// The oldest is first.
struct Ledger {
    entries: VecDeque<(Weak<Site>, Arc<str>, usize)>,
    bytes: usize,
}

static LEDGER: Mutex<Ledger> = Mutex::new(Ledger {
    entries: VecDeque::new(),
    bytes: 0,
});

impl Site {
    pub fn new(root: Dir) -> Arc<Self> {
        Arc::new(Self {
            root,
            slots: RwLock::default(),
        })
    }

    /// Whether a file or folder of this name is never served.
    pub fn hides(name: &str) -> bool {
        name.starts_with('.') && name != ".well-known"
    }

    pub(super) async fn get(self: &Arc<Self>, path: &str) -> io::Result<Entry> {
        if let Some(entry) = self.cached(path) {
            return Ok(entry);
        }
        // In a task of its own, so that the books stay right if the client leaves.
        tokio::spawn(self.clone().load(path.into())).await?
    }

    fn cached(&self, path: &str) -> Option<Entry> {
        let slots = self.slots.read();
        let slot = slots.get(path)?;
        if !slot.is_used.load(Relaxed) {
            slot.is_used.store(true, Relaxed);
        }
        slot.entry.get().cloned()
    }

    async fn load(self: Arc<Self>, path: Arc<str>) -> io::Result<Entry> {
        let slot = self.slots.write().entry(path.clone()).or_default().clone();
        let read = || async {
            let (site, name) = (self.clone(), path.clone());
            let entry =
                tokio::task::spawn_blocking(move || Entry::read(&site.root, &name)).await??;
            self.charge(path.clone(), BYTES_PER_ENTRY + path.len() + entry.cost());
            io::Result::Ok(entry)
        };
        let entry = slot.entry.get_or_try_init(read).await.cloned();
        if entry.is_err() {
            self.slots.write().remove(&path);
        }
        entry
    }

    /// Makes room by dropping what has not been asked for again.
    fn charge(self: &Arc<Self>, path: Arc<str>, cost: usize) {
        let mut ledger = LEDGER.lock();
        let mut chances = ledger.entries.len();
        while ledger.bytes + cost > BUDGET_BYTES
            && let Some((owner, path, cost)) = ledger.entries.pop_front()
        {
            if let Some(site) = owner.upgrade() {
                let mut slots = site.slots.write();
                let slot = slots.get(&path);
                if chances > 0 && slot.is_some_and(|slot| slot.is_used.swap(false, Relaxed)) {
                    chances -= 1;
                    ledger.entries.push_back((owner, path, cost));
                    continue;
                }
                slots.remove(&path);
            }
            ledger.bytes -= cost;
        }
        ledger.bytes += cost;
        ledger.entries.push_back((Arc::downgrade(self), path, cost));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn files_that_are_asked_for_once_make_room_and_one_in_use_stays() {
        let folder = tempfile::tempdir().unwrap();
        let root = Dir::open_ambient_dir(&folder, cap_std::ambient_authority()).unwrap();
        let names = Vec::from_iter((0..2100).map(|index| format!("{index}.bin")));
        for name in &names {
            root.create(name).unwrap().set_len(3 << 20).unwrap();
        }
        let site = Site::new(root);
        let mut files = rustix::process::getrlimit(rustix::process::Resource::Nofile);
        files.current = files.maximum;
        rustix::process::setrlimit(rustix::process::Resource::Nofile, files).unwrap();
        site.get(&names[0]).await.unwrap();
        for name in &names[1..] {
            site.get(name).await.unwrap();
            assert!(site.cached(&names[0]).is_some());
        }
        assert!(site.cached(&names[1]).is_none() && LEDGER.lock().bytes <= BUDGET_BYTES);
    }
}
