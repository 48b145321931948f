//! The `files` capability: the namespace's own part of the folder that an administrator granted.
//!
//! A plugin asks for the capability by calling any of these functions. In a native test they work on files that are
//! kept in memory, apart for each thread.
//!
//! ```
//! use setpoint_sdk::prelude::*;
//!
//! files::write("motd/today.txt", b"hello")?;
//! assert_eq!(files::read("motd/today.txt")?.unwrap(), b"hello");
//! assert!(files::list_dir("")?[0].is_dir);
//! # Ok::<(), Failure>(())
//! ```

pub use crate::bindings::files::Entry;
#[cfg(target_arch = "wasm32")]
pub use crate::bindings::files::{list_dir, read, remove, write};
#[cfg(not(target_arch = "wasm32"))]
pub use native::{list_dir, read, remove, write};

#[cfg(not(target_arch = "wasm32"))]
mod native {
    use std::cell::RefCell;
    use std::collections::BTreeMap;
    use std::path::{Path, PathBuf};

    use super::Entry;
    use crate::Failure;

    thread_local! {
        static FILES: RefCell<BTreeMap<PathBuf, Vec<u8>>> = const { RefCell::new(BTreeMap::new()) };
    }

    pub fn read(path: &str) -> Result<Option<Vec<u8>>, Failure> {
        Ok(FILES.with_borrow(|files| files.get(Path::new(path)).cloned()))
    }

    /// Replaces the whole file at once, durably, and makes the folders that lead to it.
    pub fn write(path: &str, contents: &[u8]) -> Result<(), Failure> {
        FILES.with_borrow_mut(|files| files.insert(path.into(), contents.into()));
        Ok(())
    }

    /// Removes a file or an empty folder, if it is there.
    pub fn remove(path: &str) -> Result<(), Failure> {
        FILES.with_borrow_mut(|files| files.remove(Path::new(path)));
        Ok(())
    }

    /// In order of name. A folder that is absent is empty.
    pub fn list_dir(path: &str) -> Result<Vec<Entry>, Failure> {
        let entry = |file: &PathBuf| {
            let mut parts = file.strip_prefix(path).ok()?.iter();
            Some(Entry {
                name: parts.next()?.to_string_lossy().into(),
                is_dir: parts.next().is_some(),
            })
        };
        let mut entries: Vec<_> =
            FILES.with_borrow(|files| files.keys().filter_map(entry).collect());
        entries.dedup();
        Ok(entries)
    }
}
