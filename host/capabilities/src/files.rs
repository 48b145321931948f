//! The `files` capability: each namespace's own subfolder of the granted folder, which no path or link leads out of.

use std::io::{self, ErrorKind, Read, Write};
use std::path::{Component, Path};
use std::sync::Arc;

use cap_std::fs::{Dir, OpenOptions};
use setpoint_engine::{Failure, Scope};
use setpoint_model::{Grant, generate_uid};
use setpoint_sandbox::Capability;

use crate::call::define;

mod bindings {
    wasmtime::component::bindgen!({
        path: ["../../wit", "wit"],
        world: "setpoint:capabilities/files-host",
        with: { "setpoint:plugin/types": setpoint_sandbox::wit::types },
    });
}
use bindings::setpoint::plugin::files::Entry;

const INTERFACE: &str = "setpoint:plugin/files@0.1.0";
/// The subfolder of global objects. No namespace can have this name.
const GLOBAL: &str = "_global";
/// Starts the name of a file that is still being written.
const PARTIAL: &str = ".setpoint-partial-";
const MAX_FILE_BYTES: usize = 4 << 20;
const MAX_PATH_BYTES: usize = 1024;
const MAX_ENTRIES: usize = 10_000;

pub fn files() -> Capability {
    Capability {
        name: "files",
        interface: INTERFACE,
        link: Box::new(|linker| {
            let linker = &mut linker.instance(INTERFACE)?;
            define(linker, "read", |scope, (path,)| within(scope, path, read))?;
            define(linker, "list-dir", |scope, (path,)| {
                within(scope, path, list)
            })?;
            define(linker, "remove", |scope, (path,)| {
                change(scope, path, remove)
            })?;
            define(linker, "write", |scope, (path, contents): (_, Vec<u8>)| {
                change(scope, path, move |dir, path| write(dir, path, &contents))
            })
        }),
    }
}

async fn change(
    scope: Arc<Scope>,
    path: String,
    work: impl FnOnce(&Dir, &Path) -> io::Result<()> + Send + 'static,
) -> Result<(), Failure> {
    scope.check_may_change()?;
    scope.begin_change();
    within(scope, path, work).await
}

async fn within<T: Send + 'static>(
    scope: Arc<Scope>,
    path: String,
    work: impl FnOnce(&Dir, &Path) -> io::Result<T> + Send + 'static,
) -> Result<T, Failure> {
    let stays_inside = |part| matches!(part, Component::Normal(_) | Component::CurDir);
    if path.len() > MAX_PATH_BYTES || !Path::new(&path).components().all(stays_inside) {
        let message = format!(
            "a path must be relative, without `..`, and at most {MAX_PATH_BYTES} bytes long"
        );
        return Err(Failure::new("InvalidPath", message));
    }
    let run = move || {
        let dir = subfolder(&scope)?;
        work(&dir, &Path::new(".").join(&path))
            .map_err(|error| Failure::new("FileError", format!("{path:?}: {error}")))
    };
    tokio::task::spawn_blocking(run)
        .await
        .map_err(|error| Failure::new("InternalError", error.to_string()))?
}

fn subfolder(scope: &Scope) -> Result<Dir, Failure> {
    let folder = scope.grants().iter().find_map(|grant| match grant {
        Grant::Files(folder) => Some(folder),
        _ => None,
    });
    let folder = folder.ok_or_else(|| Failure::new("NotGranted", "no folder is granted"))?;
    let name = match scope.namespace() {
        "" => GLOBAL,
        namespace => namespace,
    };
    let open = || {
        let root = Dir::open_ambient_dir(folder, cap_std::ambient_authority())?;
        make_folders(&root, Path::new(name))
    };
    open().map_err(|error| {
        let message = format!(
            "cannot use the granted folder {}: {error}",
            folder.display()
        );
        Failure::new("FileError", message)
    })
}

/// Opens a folder, after durably making what is missing of it.
fn make_folders(dir: &Dir, path: &Path) -> io::Result<Dir> {
    path.iter().try_fold(dir.try_clone()?, |parent, name| {
        match parent.create_dir(name) {
            Ok(()) => sync(&parent)?,
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
            Err(error) => return Err(error),
        }
        parent.open_dir(name)
    })
}

fn read(dir: &Dir, path: &Path) -> io::Result<Option<Vec<u8>>> {
    match optional(dir.metadata(path))? {
        None => return Ok(None),
        // Opening a pipe would block.
        Some(metadata) if !metadata.is_file() => return Err(io::Error::other("it is not a file")),
        Some(_) => {}
    }
    let mut contents = Vec::new();
    let limit = MAX_FILE_BYTES as u64 + 1;
    dir.open(path)?.take(limit).read_to_end(&mut contents)?;
    check_size(&contents)?;
    Ok(Some(contents))
}

fn write(dir: &Dir, path: &Path, contents: &[u8]) -> io::Result<()> {
    check_size(contents)?;
    let (parent, name) = (path.parent().zip(path.file_name()))
        .ok_or_else(|| io::Error::other("it does not name a file"))?;
    let parent = make_folders(dir, parent)?;
    let partial = format!("{PARTIAL}{}", generate_uid());
    let mut file = parent.open_with(&partial, OpenOptions::new().write(true).create_new(true))?;
    file.write_all(contents)
        .and_then(|()| file.sync_all())
        .and_then(|()| parent.rename(&partial, &parent, name))
        .inspect_err(|_| _ = parent.remove_file(&partial))?;
    sync(&parent)
}

fn remove(dir: &Dir, path: &Path) -> io::Result<()> {
    match optional(dir.symlink_metadata(path))? {
        None => return Ok(()),
        Some(metadata) if metadata.is_dir() => dir.remove_dir(path)?,
        Some(_) => dir.remove_file(path)?,
    }
    sync(&dir.open_dir(path.parent().unwrap_or(path))?)
}

fn list(dir: &Dir, path: &Path) -> io::Result<Vec<Entry>> {
    let mut entries = Vec::new();
    for entry in optional(dir.read_dir(path))?.into_iter().flatten() {
        let entry = entry?;
        if entries.len() == MAX_ENTRIES {
            return Err(io::Error::other(format!(
                "it has over {MAX_ENTRIES} entries"
            )));
        }
        let name = entry.file_name().to_string_lossy().into_owned();
        if !name.starts_with(PARTIAL) {
            let is_dir = entry.file_type()?.is_dir();
            entries.push(Entry { name, is_dir });
        }
    }
    entries.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(entries)
}

fn check_size(contents: &[u8]) -> io::Result<()> {
    if contents.len() > MAX_FILE_BYTES {
        let message = format!("it is over the limit of {} MiB", MAX_FILE_BYTES >> 20);
        return Err(io::Error::other(message));
    }
    Ok(())
}

/// A `Dir`'s own descriptor is only a path, which cannot be synced.
fn sync(dir: &Dir) -> io::Result<()> {
    dir.open(".")?.sync_all()
}

fn optional<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}
