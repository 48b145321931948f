//! A folder as it is now, as one commit. The bytes go in as they are, past any filter or attribute.

use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Stdio;

use super::files;
use super::git::{self, Scratch};
use crate::Error;

const REF: &str = "refs/snapshot";

/// The commit of the folder's content, which is `parent` itself if that has the same.
pub fn commit(
    scratch: &Scratch,
    folder: &Path,
    parent: Option<&str>,
    data_dir: Option<&Path>,
) -> Result<String, Error> {
    let mut files = files::list(scratch, folder)?;
    // The data folder holds the administrator's token and the keys.
    for own in data_dir
        .into_iter()
        .chain([scratch.path()])
        .filter_map(|own| own.canonicalize().ok())
    {
        files.retain(|file| !file.starts_with(&own));
    }
    if files.is_empty() {
        return Err(Error::Failed(format!(
            "{} has no files to deploy: it is empty, or its .gitignore leaves none",
            folder.display()
        )));
    }
    let mut import = scratch.git(&[]);
    import.args([
        "fast-import",
        "--quiet",
        "--force",
        "--done",
        "--date-format=now",
    ]);
    let mut import = import
        .stdin(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .map_err(Error::cannot("run git"))?;
    let mut stream = BufWriter::new(import.stdin.take().expect("it is piped"));
    let mut write = || {
        begin(&mut stream, parent).map_err(Error::cannot("take a snapshot"))?;
        for file in &files {
            add(&mut stream, folder, file).map_err(Error::cannot(format!(
                "take a snapshot of {}",
                file.display()
            )))?;
        }
        stream
            .write_all(b"done\n")
            .and_then(|()| stream.flush())
            .map_err(Error::cannot("take a snapshot"))
    };
    let written = write();
    drop(stream);
    let imported = import
        .wait_with_output()
        .map_err(Error::cannot("run git"))?;
    written?;
    if !imported.status.success() {
        return Err(git::complaint(&imported));
    }
    let resolve = |name: &str| git::text(scratch.git(&[]).args(["rev-parse", name]));
    let tree = |commit: &str| resolve(&format!("{commit}^{{tree}}"));
    match parent {
        Some(parent) if tree(parent)? == tree(REF)? => Ok(parent.into()),
        _ => resolve(REF),
    }
}

fn begin(stream: &mut impl Write, parent: Option<&str>) -> io::Result<()> {
    let subject = "Snapshot from setpoint up";
    writeln!(
        stream,
        "commit {REF}\ncommitter Setpoint <up@setpoint.invalid> now"
    )?;
    writeln!(stream, "data {}\n{subject}", subject.len())?;
    parent.map_or(Ok(()), |parent| {
        writeln!(stream, "from {parent}\ndeleteall")
    })
}

fn add(stream: &mut impl Write, folder: &Path, file: &Path) -> io::Result<()> {
    let found = file.symlink_metadata()?;
    let name = file
        .strip_prefix(folder)
        .map_err(io::Error::other)?
        .as_os_str()
        .as_bytes();
    let quoted: String = name.iter().map(|byte| format!("\\{byte:03o}")).collect();
    let mut entry = |mode: &str, length: u64, content: &mut dyn Read| {
        writeln!(stream, "M {mode} inline \"{quoted}\"\ndata {length}")?;
        match io::copy(&mut content.take(length), stream)? == length {
            true => writeln!(stream),
            false => Err(io::Error::other("it changed meanwhile; try again")),
        }
    };
    if found.is_symlink() {
        let target = fs::read_link(file)?;
        let mut target = target.as_os_str().as_bytes();
        return entry("120000", target.len() as u64, &mut target);
    }
    let is_program = found.permissions().mode() & 0o100 != 0;
    entry(
        if is_program { "100755" } else { "100644" },
        found.len(),
        &mut File::open(file)?,
    )
}
