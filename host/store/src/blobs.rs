//! Components, kept by digest beside the log: in a folder, or in the database where replicas share it.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use setpoint_model::Digest;
use tempfile::NamedTempFile;
use tokio::runtime::Handle;

use crate::{Error, Store};

/// Starts the name of every blob among a shared store's files.
pub(crate) const PREFIX: &str = "blobs/";
const NAMESPACES: &str = "namespaces";

/// Its methods block.
#[derive(Clone)]
pub enum Blobs {
    /// They never change, so a backup can copy them at any time.
    Folder(PathBuf),
    /// Among the store's files, with this before each name.
    Shared(Store, Handle, String),
}

impl Blobs {
    /// `dir` is used unless the store is shared.
    pub fn open(dir: PathBuf, store: &Store) -> Result<Self, Error> {
        if store.is_shared() {
            return Ok(Self::Shared(
                store.clone(),
                Handle::current(),
                PREFIX.into(),
            ));
        }
        fs::create_dir_all(&dir)?;
        Ok(Self::Folder(dir))
    }

    /// All that a folder holds, each with the name that it has among a shared store's files.
    pub fn as_files(
        dir: &Path,
    ) -> Result<impl Iterator<Item = io::Result<(String, Vec<u8>)>>, Error> {
        let root = Self::Folder(dir.into());
        let mut places = vec![(root.clone(), PREFIX.to_owned())];
        if dir.join(NAMESPACES).exists() {
            for folder in fs::read_dir(dir.join(NAMESPACES))? {
                let namespace = folder?.file_name().display().to_string();
                places.push((root.of_namespace(&namespace), within(PREFIX, &namespace)));
            }
        }
        let mut all = Vec::new();
        for (blobs, prefix) in places {
            for digest in blobs.oldest_first()? {
                all.push((name(&prefix, digest), blobs.clone(), digest));
            }
        }
        Ok((all.into_iter()).map(|(name, blobs, digest)| Ok((name, blobs.read(digest)?))))
    }

    /// The blobs that belong to one namespace, whose name must be a DNS label.
    pub fn of_namespace(&self, namespace: &str) -> Self {
        match self.clone() {
            Self::Folder(dir) => Self::Folder(dir.join(NAMESPACES).join(namespace)),
            Self::Shared(store, runtime, prefix) => {
                Self::Shared(store, runtime, within(&prefix, namespace))
            }
        }
    }

    pub fn oldest_first(&self) -> Result<Vec<Digest>, Error> {
        let names = match self {
            Self::Folder(dir) if !dir.exists() => Vec::new(),
            Self::Folder(dir) => {
                let dated = |file: io::Result<fs::DirEntry>| {
                    let file = file?;
                    Ok((
                        file.metadata()?.modified()?,
                        file.file_name().display().to_string(),
                    ))
                };
                let mut files = fs::read_dir(dir)?
                    .map(dated)
                    .collect::<io::Result<Vec<_>>>()?;
                files.sort();
                files.into_iter().map(|(_, name)| name).collect()
            }
            Self::Shared(store, runtime, prefix) => {
                let names = wait(runtime, store.files(prefix))?;
                names
                    .iter()
                    .map(|name| name[prefix.len()..].into())
                    .collect()
            }
        };
        Ok(names
            .iter()
            .filter_map(|name| format!("sha256:{name}").parse().ok())
            .collect())
    }

    pub fn remove(&self, digest: Digest) -> Result<(), Error> {
        match self {
            Self::Folder(dir) => Ok(fs::remove_file(dir.join(digest.hex()))?),
            Self::Shared(store, runtime, prefix) => {
                wait(runtime, store.drop_file(&name(prefix, digest)))
            }
        }
    }

    pub fn contains(&self, digest: Digest) -> Result<bool, Error> {
        match self {
            Self::Folder(dir) => Ok(dir.join(digest.hex()).try_exists()?),
            Self::Shared(store, runtime, prefix) => {
                Ok(!wait(runtime, store.files(&name(prefix, digest)))?.is_empty())
            }
        }
    }

    /// Returns once the blob is on the disk.
    pub fn put(&self, bytes: &[u8]) -> Result<Digest, Error> {
        let digest = Digest::of(bytes);
        match self {
            Self::Folder(dir) => {
                fs::create_dir_all(dir)?;
                let mut file = NamedTempFile::new_in(dir)?;
                file.write_all(bytes)?;
                file.as_file().sync_all()?;
                file.persist(dir.join(digest.hex()))
                    .map_err(io::Error::from)?;
                File::open(dir)?.sync_all()?;
            }
            Self::Shared(store, runtime, prefix) => {
                wait(runtime, store.put_file(&name(prefix, digest), bytes))?
            }
        }
        Ok(digest)
    }

    pub fn read(&self, digest: Digest) -> io::Result<Vec<u8>> {
        let bytes = match self {
            Self::Folder(dir) => fs::read(dir.join(digest.hex()))?,
            Self::Shared(store, runtime, prefix) => {
                wait(runtime, store.file(&name(prefix, digest)))
                    .map_err(io::Error::other)?
                    .ok_or(io::ErrorKind::NotFound)?
            }
        };
        if Digest::of(&bytes) != digest {
            return Err(io::Error::other(format!(
                "the blob {digest} is damaged: upload it again"
            )));
        }
        Ok(bytes)
    }
}

fn within(prefix: &str, namespace: &str) -> String {
    format!("{prefix}{NAMESPACES}/{namespace}/")
}

fn name(prefix: &str, digest: Digest) -> String {
    format!("{prefix}{}", digest.hex())
}

fn wait<T>(runtime: &Handle, work: impl Future<Output = T>) -> T {
    tokio::task::block_in_place(|| runtime.block_on(work))
}
