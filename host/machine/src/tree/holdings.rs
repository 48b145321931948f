//! What a checkout holds beside its files: an image, and its claim on a cache.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::Tree;

const CACHE: &str = "cache-key";

pub(super) fn stored_cache(folder: &Path) -> OnceLock<String> {
    fs::read_to_string(folder.join(CACHE)).map_or_else(|_| OnceLock::new(), OnceLock::from)
}

impl Tree {
    /// It does not exist unless there is an image.
    pub fn image_folder(&self) -> PathBuf {
        self.folder.join("image")
    }

    pub fn hold_cache(&self, key: &str) -> io::Result<()> {
        fs::write(
            self.folder.join(CACHE),
            self.cache.get_or_init(|| key.into()),
        )
    }

    pub fn held_cache(&self) -> Option<&String> {
        self.cache.get()
    }
}
