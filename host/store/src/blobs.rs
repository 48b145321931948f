//! Files kept by digest beside the log. They never change, so a backup can copy them at any time.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;

use setpoint_model::Digest;
use tempfile::NamedTempFile;

use crate::Error;

/// Its methods block.
#[derive(Clone, Debug)]
pub struct Blobs {
    dir: PathBuf,
}

impl Blobs {
    pub fn open(dir: PathBuf) -> Result<Self, Error> {
        fs::create_dir_all(&dir)?;
        Ok(Self { dir })
    }

    /// The blobs that belong to one namespace, whose name must be a DNS label.
    pub fn of_namespace(&self, namespace: &str) -> Self {
        Self {
            dir: self.dir.join("namespaces").join(namespace),
        }
    }

    pub fn oldest_first(&self) -> Result<Vec<Digest>, Error> {
        let files = match fs::read_dir(&self.dir) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            files => files?,
        };
        let mut blobs = Vec::new();
        for file in files {
            let file = file?;
            if let Ok(digest) = format!("sha256:{}", file.file_name().display()).parse() {
                blobs.push((file.metadata()?.modified()?, digest));
            }
        }
        blobs.sort();
        Ok(blobs.into_iter().map(|(_, digest)| digest).collect())
    }

    pub fn remove(&self, digest: Digest) -> Result<(), Error> {
        Ok(fs::remove_file(self.dir.join(digest.hex()))?)
    }

    pub fn contains(&self, digest: Digest) -> bool {
        self.dir.join(digest.hex()).exists()
    }

    /// Returns once the blob is on the disk.
    pub fn put(&self, bytes: &[u8]) -> Result<Digest, Error> {
        let digest = Digest::of(bytes);
        fs::create_dir_all(&self.dir)?;
        let mut file = NamedTempFile::new_in(&self.dir)?;
        file.write_all(bytes)?;
        file.as_file().sync_all()?;
        file.persist(self.dir.join(digest.hex()))
            .map_err(io::Error::from)?;
        File::open(&self.dir)?.sync_all()?;
        Ok(digest)
    }

    pub fn read(&self, digest: Digest) -> io::Result<Vec<u8>> {
        let bytes = fs::read(self.dir.join(digest.hex()))?;
        if Digest::of(&bytes) != digest {
            return Err(io::Error::other(format!(
                "the blob {digest} is damaged: upload it again"
            )));
        }
        Ok(bytes)
    }
}
