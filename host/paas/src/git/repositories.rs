//! The hosted repositories on disk. Each is marked with the uid of the one Service that it belongs to.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use setpoint_engine::Engine;
use setpoint_model::{ObjectKey, generate_uid};
use tokio::sync::Notify;

use super::program::Git;
use super::request::BRANCHES;
use super::room::Arrivals;
use crate::Error;
use crate::objects::Service;

const OWNER: &str = "service-uid";

pub struct Repositories {
    pub(super) engine: Arc<Engine>,
    pub(super) root: PathBuf,
    /// Emptied at each start.
    pub(super) scratch: PathBuf,
    /// The repositories that a push is writing to. Held while one is put in place or taken away.
    busy: Mutex<HashSet<ObjectKey>>,
    released: Notify,
    pub(super) arrivals: Arrivals,
}

impl Repositories {
    pub fn open(engine: Arc<Engine>, data_dir: &Path) -> io::Result<Self> {
        let (root, scratch) = (data_dir.join("repos"), data_dir.join("git-scratch"));
        _ = fs::remove_dir_all(&scratch);
        fs::create_dir_all(&root)?;
        fs::create_dir_all(&scratch)?;
        fs::write(scratch.join("gitconfig"), include_str!("gitconfig"))?;
        Ok(Self {
            engine,
            root,
            scratch,
            busy: Mutex::default(),
            released: Notify::new(),
            arrivals: Arrivals::default(),
        })
    }

    fn folder(&self, service: &ObjectKey) -> PathBuf {
        self.root
            .join(service.namespace())
            .join(format!("{}.git", service.name()))
    }

    fn git(&self, folder: PathBuf) -> Git {
        Git {
            folder,
            config: self.scratch.join("gitconfig"),
        }
    }

    fn owner(&self, service: &ObjectKey) -> Option<String> {
        fs::read_to_string(self.folder(service).join(OWNER)).ok()
    }

    /// None until something is pushed to this very Service.
    pub fn of(&self, service: &Service) -> Option<Git> {
        let key = &service.entry.key;
        (self.owner(key)? == service.uid()).then(|| self.git(self.folder(key)))
    }

    /// Waits until no other push writes to the repository.
    pub async fn turn(&self, service: &ObjectKey) -> Turn<'_> {
        loop {
            let released = self.released.notified();
            if self.busy.lock().insert(service.clone()) {
                return Turn {
                    repositories: self,
                    service: service.clone(),
                };
            }
            released.await;
        }
    }

    /// Removes the repository unless it has its Service, or a push is about to give it one.
    pub fn remove_if_orphaned(&self, key: &ObjectKey) -> Result<(), Error> {
        let busy = self.busy.lock();
        let is_kept = match self.owner(key) {
            None => busy.contains(key),
            Some(owner) => Service::find(&self.engine, key)?
                .is_some_and(|service| service.uid() == owner && !service.entry.flags.deleting),
        };
        if !is_kept {
            self.discard(key)?;
        }
        Ok(())
    }

    /// Its name is free at once, and its space soon after.
    fn discard(&self, service: &ObjectKey) -> io::Result<()> {
        let (folder, trash) = (self.folder(service), self.scratch.join(generate_uid()));
        match fs::rename(&folder, &trash) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
            moved => moved?,
        }
        // Fails while the namespace has another repository.
        _ = fs::remove_dir(self.root.join(service.namespace()));
        tokio::task::spawn_blocking(|| fs::remove_dir_all(trash));
        Ok(())
    }
}

/// The right to write to one repository. One that has no Service when the turn ends is removed.
pub struct Turn<'a> {
    repositories: &'a Repositories,
    service: ObjectKey,
}

impl Turn<'_> {
    /// An empty repository, in place of whatever had the name.
    pub async fn create(&self) -> Result<Git, Error> {
        let all = self.repositories;
        let folder = all.folder(&self.service);
        {
            let _placing = all.busy.lock();
            all.discard(&self.service)?;
            fs::create_dir_all(&folder)?;
        }
        let git = all.git(folder);
        git.run(&[
            "init",
            "--quiet",
            "--bare",
            "--template=",
            "--initial-branch=main",
        ])
        .await?;
        Ok(git)
    }

    pub async fn set_default_branch(&self, git: &Git, branch: &str) -> Result<(), Error> {
        git.run(&["symbolic-ref", "HEAD", &format!("{BRANCHES}{branch}")])
            .await
            .map(drop)
    }

    pub fn give_to(&self, service: &Service) -> io::Result<()> {
        let folder = self.repositories.folder(&self.service);
        let mut file = tempfile::NamedTempFile::new_in(&folder)?;
        file.write_all(service.uid().as_bytes())?;
        file.persist(folder.join(OWNER))?;
        Ok(())
    }

    /// Git flushes objects and refs, but not the folders that name them, nor what `init` writes.
    pub async fn flush(&self, refs: impl Iterator<Item = &str>) -> io::Result<()> {
        let (root, folder) = (
            &self.repositories.root,
            self.repositories.folder(&self.service),
        );
        let mut paths = HashSet::from([root.join("..")]);
        let files =
            ["HEAD", "config", OWNER, "shallow", "objects/pack"].map(|name| folder.join(name));
        for file in refs.map(|name| folder.join(name)).chain(files) {
            paths.extend(
                file.ancestors()
                    .take_while(|path| path.starts_with(root))
                    .map(Path::to_owned),
            );
        }
        let flush = move || {
            let mut present = paths.iter().filter_map(|path| File::open(path).ok());
            present.try_for_each(|file| file.sync_all())
        };
        tokio::task::spawn_blocking(flush).await?
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        self.repositories.busy.lock().remove(&self.service);
        super::sweep::check(self.repositories, &self.service);
        self.repositories.released.notify_waiters();
    }
}
