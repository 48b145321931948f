//! What is pushed and installed, and where it comes from.

use std::path::{Path, PathBuf};
use std::str::FromStr;

use crate::Error;
use crate::component::Component;
use crate::oci::{self, Reference, Transport};
use crate::package::{Contents, Package};
use crate::project::{Project, Toolchain};

pub enum Artifact {
    Component(Component),
    Package(Package),
}

#[derive(Clone, Debug)]
pub enum Source {
    Path(PathBuf),
    Registry(Reference),
}

impl FromStr for Source {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text.contains("://") {
            return text.parse().map(Self::Registry);
        }
        Ok(Self::Path(text.into()))
    }
}

impl Artifact {
    /// Builds what a folder holds, or reads a file.
    pub fn of_path(path: &Path, toolchain: &Toolchain) -> Result<Self, Error> {
        match Contents::find(path)? {
            Some(contents) => contents.build(toolchain).map(Self::Package),
            None => Project::component(path, toolchain).map(Self::Component),
        }
    }

    /// With the reference by digest, if it came from a registry.
    pub async fn of_source(
        source: &Source,
        toolchain: &Toolchain,
        transport: &Transport,
    ) -> Result<(Self, Option<Reference>), Error> {
        match source {
            Source::Path(path) => Ok((Self::of_path(path, toolchain)?, None)),
            Source::Registry(reference) => {
                let (artifact, pinned) = oci::pull(reference, transport).await?;
                Ok((artifact, Some(pinned)))
            }
        }
    }
}
