//! Finds the links that would keep a folder from being served whole.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use cap_std::fs::Dir;
use setpoint_gateway::Site;

use super::Tree;
use crate::error::{Result, cannot};
use crate::validate;

impl Tree {
    /// A link on the way to the folder that leads out of the checkout, or one in it that leads out of the folder.
    pub fn stray_link(&self, dir: &str) -> Result<Option<String>> {
        validate::path(dir)?;
        let found = Dir::open_ambient_dir(self.files(), cap_std::ambient_authority())
            .and_then(|root| search(&root, Path::new(dir)))
            .map_err(cannot(format!("look for links in {dir:?}")))?;
        Ok(found.map(|path| path.to_string_lossy().into()))
    }
}

fn search(root: &Dir, dir: &Path) -> io::Result<Option<PathBuf>> {
    if let Some(link) = dir.ancestors().filter(|it| leads_out(root, it)).last() {
        return Ok(Some(link.into()));
    }
    let Ok(site) = root.open_dir(Path::new(".").join(dir)) else {
        return Ok(None);
    };
    let mut pending = vec![PathBuf::new()];
    while let Some(folder) = pending.pop() {
        for entry in site.read_dir(Path::new(".").join(&folder))? {
            let entry = entry?;
            let (name, kind) = (entry.file_name(), entry.file_type()?);
            if kind.is_file() || Site::hides(&name.to_string_lossy()) {
                continue;
            }
            let path = folder.join(name);
            if kind.is_dir() {
                pending.push(path);
            } else if leads_out(&site, &path) {
                return Ok(Some(dir.join(path)));
            }
        }
    }
    Ok(None)
}

/// `Dir` refuses such a path by itself, with no error of the system's.
fn leads_out(root: &Dir, path: &Path) -> bool {
    root.metadata(path).is_err_and(|error| {
        error.kind() == ErrorKind::PermissionDenied && error.raw_os_error().is_none()
    })
}
