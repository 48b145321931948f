//! Checkouts: where they come from, and their files.

use paas_kinds::{Reach, Repository};
use setpoint_sdk::machine::{Kind, Origin, Phase};
use setpoint_sdk::prelude::*;

use crate::detect::Files;

pub fn origin(repository: &Repository) -> Result<Origin, Failure> {
    let Some(url) = repository.url.clone() else {
        let name = repository.hosted.clone();
        return name.map(Origin::Hosted).ok_or_else(|| {
            Failure::new(
                "InvalidSource",
                "set spec.repository.url or spec.repository.hosted",
            )
        });
    };
    Ok(
        match Reach::of(&url).map_err(|message| Failure::new("InvalidSource", message))? {
            Reach::Public => Origin::Remote(url),
            Reach::Local => Origin::Trusted(url),
        },
    )
}

/// Whether a Build's files can be used. They cannot while a lost checkout is made again.
pub fn is_built(build: &str) -> Result<bool, Failure> {
    let phase = |kind| Ok::<_, Failure>(machine::get(kind, build)?.map(|state| state.phase));
    Ok(phase(Kind::Checkout)? == Some(Phase::Ready)
        && matches!(phase(Kind::Job)?, None | Some(Phase::Ready)))
}

/// Joins relative paths, without empty parts or dots.
pub fn join(base: &str, path: &str) -> String {
    let parts = base.split('/').chain(path.split('/'));
    parts
        .filter(|part| !matches!(*part, "" | "."))
        .collect::<Vec<_>>()
        .join("/")
}

/// The app's folder in a ready checkout.
pub struct Folder<'a> {
    pub checkout: &'a str,
    pub root: &'a str,
}

impl Files for Folder<'_> {
    fn list(&self, dir: &str) -> Result<Option<Vec<String>>, Failure> {
        machine::list_dir(self.checkout, &join(self.root, dir))
    }

    fn read(&self, path: &str) -> Result<Option<Vec<u8>>, Failure> {
        machine::read_file(self.checkout, &join(self.root, path))
    }
}
