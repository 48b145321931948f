//! Writes SQLite's write-ahead log out to its usual length in advance.
//!
//! A commit that lengthens the file must also sync the file system's own records, which takes twice as long as
//! one that overwrites. SQLite reads zeros as the end of the log.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

/// SQLite starts over after 1,000 pages.
const BYTES: u64 = 8 << 20;

/// Nothing may be committed meanwhile.
pub(crate) fn lengthen(database: &Path) -> io::Result<()> {
    let mut path = database.as_os_str().to_owned();
    path.push("-wal");
    let mut file = File::options().append(true).open(path)?;
    let missing = BYTES.saturating_sub(file.metadata()?.len());
    io::copy(&mut io::repeat(0).take(missing), &mut file)?;
    file.sync_data()
}
