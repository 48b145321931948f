//! What the user named: a folder or a repository.

use std::path::{Path, PathBuf};

use crate::Error;

pub enum Source {
    Folder(PathBuf),
    /// A URL, or the absolute path of a bare repository.
    Git(String),
}

impl Source {
    pub fn parse(text: &str) -> Result<Self, Error> {
        let path = match Path::new(text).canonicalize() {
            // The server says which URLs it takes, and why not the others.
            Err(_) if text.contains(':') => return Ok(Self::Git(text.into())),
            found => found.map_err(Error::cannot(format!(
                "deploy {text}, which should be a folder or a git URL"
            )))?,
        };
        if !path.is_dir() {
            return Err(Error::Failed(format!(
                "{text} is a file: name the app's folder, or a git URL"
            )));
        }
        let is_bare = path.join("HEAD").is_file()
            && path.join("objects").is_dir()
            && path.join("refs").is_dir();
        Ok(match is_bare {
            true => Self::Git(path.to_string_lossy().into()),
            false => Self::Folder(path),
        })
    }

    /// A Service's name, made from the last part of the path.
    pub fn name(&self) -> Result<String, Error> {
        let path = match self {
            Self::Folder(path) => path.to_string_lossy(),
            Self::Git(url) => url.trim_end_matches('/').trim_end_matches(".git").into(),
        };
        let last = path
            .trim_end_matches('/')
            .rsplit('/')
            .next()
            .unwrap_or_default();
        let words = last
            .split(|c: char| !c.is_ascii_alphanumeric())
            .filter(|word| !word.is_empty());
        let mut slug = words.collect::<Vec<_>>().join("-").to_ascii_lowercase();
        slug.truncate(63);
        match slug.trim_end_matches('-') {
            "" => Err(Error::Failed(format!(
                "no Service's name can be made of {last:?}: give one with --name"
            ))),
            slug => Ok(slug.into()),
        }
    }
}
