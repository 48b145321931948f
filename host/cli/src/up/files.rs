//! Which of a folder's files are deployed: those that git would not ignore. Nothing is written there.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Output;

use super::git::{self, Scratch};
use crate::Error;

/// Files and links, by their full paths. Those of a repository inside the folder are among them.
pub fn list(scratch: &Scratch, folder: &Path) -> Result<BTreeSet<PathBuf>, Error> {
    let mut listing = ls_files(folder, None)?;
    // It is in no repository, or in one that ignores all of it, as one ignores `dist`.
    if !listing.status.success() || listing.stdout.is_empty() {
        listing = ls_files(folder, Some(scratch))?;
    }
    if !listing.status.success() {
        return Err(git::complaint(&listing));
    }
    let mut files = BTreeSet::new();
    for name in listing
        .stdout
        .split(|byte| *byte == 0)
        .filter(|name| !name.is_empty())
    {
        let path = folder.join(OsStr::from_bytes(name));
        match path.symlink_metadata() {
            Ok(found) if found.is_file() || found.is_symlink() => _ = files.insert(path),
            Ok(_) if path != folder && path.join(".git").exists() => {
                files.extend(list(scratch, &path)?)
            }
            // Deleted but still tracked, or something that git cannot hold.
            _ => {}
        }
    }
    Ok(files)
}

/// The user's configuration is read for its `core.excludesFile`.
fn ls_files(folder: &Path, instead: Option<&Scratch>) -> Result<Output, Error> {
    let mut git = git::program();
    git.current_dir(folder)
        .args(["-c", "core.fsmonitor=false", "-c", "safe.directory=*"]);
    if let Some(scratch) = instead {
        git.env("GIT_DIR", scratch.path())
            .env("GIT_WORK_TREE", folder);
    }
    git::output(git.args([
        "ls-files",
        "-z",
        "--cached",
        "--others",
        "--exclude-standard",
    ]))
}
