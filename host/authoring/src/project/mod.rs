//! A folder that builds a component.

mod interpreted;
mod rust;
mod target_folder;
mod tool;

use std::path::{Path, PathBuf};

use crate::Error;
use crate::component::Component;

#[derive(Debug, clap::Args)]
pub struct Toolchain {
    /// Build with the crates that cargo has already downloaded
    #[arg(long)]
    offline: bool,
}

pub struct Project {
    /// Canonical.
    folder: PathBuf,
    language: Language,
}

#[derive(Clone, Copy)]
enum Language {
    Rust,
    Python,
    JavaScript,
}

const SIGNS: [(&str, Language); 3] = [
    ("Cargo.toml", Language::Rust),
    ("app.py", Language::Python),
    ("app.js", Language::JavaScript),
];

impl Project {
    pub fn open(path: &Path) -> Result<Self, Error> {
        let folder = path.canonicalize().map_err(Error::cannot("read", path))?;
        match SIGNS.iter().find(|(file, _)| folder.join(file).is_file()) {
            Some(&(_, language)) => Ok(Self { folder, language }),
            None => Err(Error::Failed(format!(
                "{} has no Cargo.toml, app.py, app.js or package.yaml: start a plugin with `setpoint plugin new`",
                folder.display()
            ))),
        }
    }

    /// Builds a folder, or reads a file.
    pub fn component(path: &Path, toolchain: &Toolchain) -> Result<Component, Error> {
        if path.is_dir() {
            return Component::read(&Self::open(path)?.build(toolchain)?);
        }
        Component::read(path)
    }

    /// Leaves `NAME.wasm` in the folder, and returns its path.
    pub fn build(&self, toolchain: &Toolchain) -> Result<PathBuf, Error> {
        match self.language {
            Language::Rust => rust::build(&self.folder, toolchain),
            Language::Python => interpreted::build_python(&self.folder),
            Language::JavaScript => interpreted::build_javascript(&self.folder),
        }
    }

    pub fn test(&self, toolchain: &Toolchain) -> Result<(), Error> {
        match self.language {
            Language::Rust => rust::test(&self.folder, toolchain),
            Language::Python => interpreted::test_python(&self.folder),
            Language::JavaScript => interpreted::test_javascript(&self.folder),
        }
    }
}
