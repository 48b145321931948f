//! Paths in an image, read as a process would read them whose root the image is.

use std::ffi::OsString;
use std::fs;
use std::io;
use std::path::{Component, Path, PathBuf};

use super::invalid;

const MAX_LINKS: u32 = 40;
const MAX_DEPTH: usize = 128;
/// Leaves room for the data folder in the kernel's 4,096.
const MAX_LENGTH: usize = 3000;

/// The same place, relative to `root` and without a link or `..` in it. Nothing else may be writing there.
pub fn resolve(root: &Path, path: &Path) -> io::Result<PathBuf> {
    let reversed = |path: &Path| -> Vec<OsString> {
        path.components()
            .rev()
            .map(|part| part.as_os_str().into())
            .collect()
    };
    let (mut pending, mut place, mut links) = (reversed(path), PathBuf::new(), 0);
    while let Some(part) = pending.pop() {
        match Path::new(&part).components().next() {
            Some(Component::RootDir) => place.clear(),
            Some(Component::ParentDir) => drop(place.pop()),
            Some(Component::Normal(name)) => {
                place.push(name);
                if place.as_os_str().len() > MAX_LENGTH || place.iter().count() > MAX_DEPTH {
                    return Err(invalid("the path is too long"));
                }
                match fs::read_link(root.join(&place)) {
                    Ok(target) if links < MAX_LINKS => {
                        links += 1;
                        place.pop();
                        pending.extend(reversed(&target));
                    }
                    Ok(_) => return Err(invalid("its links go round in a circle")),
                    // Not a link, or not there.
                    Err(error)
                        if matches!(
                            error.raw_os_error(),
                            Some(libc::EINVAL | libc::ENOENT | libc::ENOTDIR)
                        ) => {}
                    Err(error) => return Err(error),
                }
            }
            _ => {}
        }
    }
    Ok(place)
}

/// Like [`resolve`], but the last part is the entry itself, even if it is a link. None for the root.
pub fn locate(root: &Path, path: &Path) -> io::Result<Option<PathBuf>> {
    if path.components().any(|part| part == Component::ParentDir) {
        return Err(invalid("it leads out of the image"));
    }
    match path.parent().zip(path.file_name()) {
        Some((folder, name)) => Ok(Some(resolve(root, folder)?.join(name))),
        None => Ok(None),
    }
}
