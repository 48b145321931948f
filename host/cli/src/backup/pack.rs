//! Puts folders into an archive while they are in use.
//!
//! A tenant's build can turn any of its files into a link at any moment, so each is opened through its
//! folder's descriptor, and no link is followed.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::fs::{File, Metadata};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, Dir, FileType, Mode, OFlags};
use setpoint_machine::{CHECKOUT_RECORD, DISKS};
use tar::{Builder, EntryType, Header};

use super::{REPOS, is_tenants};

/// These leave room under the kernel's limits on a path and on open files.
const MAX_PATH_BYTES: usize = 3000;
const MAX_DEPTH: usize = 200;

pub(super) struct Packer<W: Write> {
    pub archive: Builder<W>,
    /// Checkouts that were changing, or could not be read whole. A restore drops them.
    pub unsealed: BTreeSet<PathBuf>,
    /// Files on disks that could not be read. The rest of each disk is saved.
    pub left_out: Vec<io::Error>,
}

enum Found {
    File(File, Metadata),
    Folder(File, Metadata),
    Link(PathBuf),
    /// A socket or a pipe, or it has just been deleted.
    Nothing,
}

impl<W: Write> Packer<W> {
    pub fn new(output: W) -> Self {
        Self {
            archive: Builder::new(output),
            unsealed: BTreeSet::new(),
            left_out: Vec::new(),
        }
    }

    pub fn add_bytes(&mut self, name: &Path, bytes: &[u8]) -> io::Result<()> {
        let mut header = header(
            EntryType::Regular,
            0o600,
            jiff::Timestamp::now().as_second(),
        );
        header.set_size(bytes.len() as u64);
        self.archive.append_data(&mut header, name, bytes)
    }

    /// Adds one of our own files or folders as `name`, and says whether there is one.
    pub fn add(&mut self, name: &Path, source: &Path) -> io::Result<bool> {
        let file = match File::open(source) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(false),
            opened => opened.map_err(about(source))?,
        };
        self.add_found(name, classify(file)?)?;
        Ok(true)
    }

    fn add_found(&mut self, name: &Path, found: Found) -> io::Result<()> {
        match found {
            Found::File(file, about) => {
                let mut header = header(EntryType::Regular, about.mode(), about.mtime());
                header.set_size(about.len());
                // A log may grow or be cut meanwhile, and the entry must be as long as its header says.
                let content = file.chain(io::repeat(0)).take(about.len());
                self.archive.append_data(&mut header, name, content)
            }
            Found::Folder(folder, about) => {
                let mut header = header(EntryType::Directory, about.mode() | 0o700, about.mtime());
                self.archive.append_data(&mut header, name, io::empty())?;
                if checkout_of(name) == Some(name) {
                    self.add_checkout(name, &folder)
                } else {
                    self.add_children(name, &folder)
                }
            }
            Found::Link(target) if is_tenants(name) => {
                let mut header = header(EntryType::Symlink, 0o777, 0);
                self.archive.append_link(&mut header, name, target)
            }
            Found::Link(_) => Err(about(name)(io::Error::other(
                "it is a link: put the files themselves there",
            ))),
            Found::Nothing => Ok(()),
        }
    }

    /// The record goes last, and only if no job ran and nothing was left out.
    fn add_checkout(&mut self, name: &Path, folder: &File) -> io::Result<()> {
        let record = || match find(folder, CHECKOUT_RECORD.as_ref()) {
            Ok(Found::File(file, _)) => io::read_to_string(file).ok(),
            _ => None,
        };
        let before = record();
        self.add_children(name, folder)?;
        match record().filter(|after| before.as_ref() == Some(after)) {
            Some(record) if !self.unsealed.contains(name) => {
                self.add_bytes(&name.join(CHECKOUT_RECORD), record.as_bytes())?;
            }
            _ => _ = self.unsealed.insert(name.into()),
        }
        Ok(())
    }

    fn add_children(&mut self, name: &Path, folder: &File) -> io::Result<()> {
        let in_repo = within_repo(name);
        let mut seen = BTreeSet::new();
        loop {
            let mut children = Vec::new();
            for entry in Dir::read_from(folder)? {
                let child = OsStr::from_bytes(entry?.file_name().to_bytes()).to_owned();
                if child != "." && child != ".." && seen.insert(child.clone()) {
                    children.push(child);
                }
            }
            if in_repo.is_some() {
                children.sort_by_key(git_order);
            }
            for child in &children {
                self.add_child(&name.join(child), folder, child)?;
            }
            // Git deletes an object's file only once a new pack has it, so this ends with them all.
            if children.is_empty() || in_repo.as_deref() != Some(Path::new("objects/pack")) {
                return Ok(());
            }
        }
    }

    fn add_child(&mut self, name: &Path, folder: &File, child: &OsStr) -> io::Result<()> {
        let checkout = checkout_of(name);
        if within_repo(name).is_some_and(|path| is_git_scratch(&path))
            || checkout.is_some_and(|checkout| name == checkout.join(CHECKOUT_RECORD))
        {
            return Ok(());
        }
        let found = if name.as_os_str().len() > MAX_PATH_BYTES || name.iter().count() > MAX_DEPTH {
            Err(ErrorKind::InvalidFilename.into())
        } else {
            find(folder, child)
        };
        match (found, checkout.filter(|_| is_tenants(name))) {
            (Ok(found), _) => self.add_found(name, found),
            // No tenant's file may keep the rest from being saved.
            (Err(_), Some(checkout)) => Ok(_ = self.unsealed.insert(checkout.into())),
            (Err(error), None) if is_tenants(name) => {
                self.left_out.push(about(name)(error));
                Ok(())
            }
            (Err(error), None) => Err(about(name)(error)),
        }
    }
}

fn find(folder: &File, name: &OsStr) -> io::Result<Found> {
    let look = || -> io::Result<Found> {
        let stat = rustix::fs::statat(folder, name, AtFlags::SYMLINK_NOFOLLOW)?;
        match FileType::from_raw_mode(stat.st_mode) {
            FileType::Symlink => {
                let target = rustix::fs::readlinkat(folder, name, Vec::new())?;
                Ok(Found::Link(OsStr::from_bytes(target.as_bytes()).into()))
            }
            FileType::RegularFile | FileType::Directory => {
                let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
                classify(rustix::fs::openat(folder, name, flags, Mode::empty())?.into())
            }
            _ => Ok(Found::Nothing),
        }
    };
    match look() {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(Found::Nothing),
        found => found,
    }
}

fn classify(file: File) -> io::Result<Found> {
    Ok(match file.metadata()? {
        about if about.is_dir() => Found::Folder(file, about),
        about if about.is_file() => Found::File(file, about),
        _ => Found::Nothing,
    })
}

/// With no owner, and no set-id bit.
fn header(kind: EntryType, mode: u32, modified: i64) -> Header {
    let mut header = Header::new_gnu();
    header.set_entry_type(kind);
    header.set_mode(mode & 0o777);
    header.set_mtime(modified.try_into().unwrap_or_default());
    header.set_uid(0);
    header.set_gid(0);
    header.set_size(0);
    header
}

fn about(path: &Path) -> impl FnOnce(io::Error) -> io::Error {
    move |error| io::Error::new(error.kind(), format!("{path:?}: {error}"))
}

/// The checkout's folder that the path is, or is in.
fn checkout_of(path: &Path) -> Option<&Path> {
    let folders = setpoint_machine::backup_folders();
    let found = path.ancestors().find(|it| {
        folders
            .iter()
            .any(|folder| it.parent() == Some(Path::new(folder)))
    });
    found.filter(|_| !path.starts_with(DISKS))
}

/// What follows `repos/NAMESPACE/NAME.git`.
fn within_repo(path: &Path) -> Option<PathBuf> {
    let mut parts = path.strip_prefix(REPOS).ok()?.iter();
    parts.nth(1)?;
    Some(parts.collect())
}

/// A push stores objects before it moves a ref, and git packs a file before it deletes it. So what
/// points is read before what it points to, and loose before packed.
fn git_order(name: &OsString) -> u8 {
    match name.as_bytes() {
        b"refs" => 0,
        b"objects" | b"pack" => 2,
        _ => 1,
    }
}

/// A push under way. A restored lock would block its ref for good.
fn is_git_scratch(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().as_bytes();
    name.ends_with(b".lock")
        || (path.starts_with("objects")
            && (name.starts_with(b"tmp_") || name.starts_with(b".tmp-")))
}
