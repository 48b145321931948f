//! The SDK, the WIT and the templates that the program carries.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;
use std::time::{Duration, SystemTime};

use crate::Error;

type Files = &'static [(&'static str, &'static str)];

/// Where a project keeps its copy of the SDK.
pub const SDK_FOLDER: &str = "vendor/setpoint-sdk";

static SDK: Files = include!(concat!(env!("OUT_DIR"), "/sdk.rs"));
static TEMPLATES: Files = include!(concat!(env!("OUT_DIR"), "/templates.rs"));
static LOCK: &str = include_str!(concat!(env!("OUT_DIR"), "/project/Cargo.lock"));

/// Older than any build, so that cargo does not compile the same SDK again for each new project.
const LONG_AGO: Duration = Duration::from_secs(1_000_000_000);

/// Names that cargo or rustc keep for themselves.
const RESERVED: &[&str] = &[
    "alloc", "build", "core", "crate", "self", "std", "super", "test",
];

/// Whether a new plugin's crate can have this name.
pub fn is_free(name: &str) -> bool {
    let locked = name != "new-plugin" && LOCK.contains(&format!("name = \"{name}\"\n"));
    name.starts_with(|c: char| c.is_ascii_lowercase()) && !RESERVED.contains(&name) && !locked
}

pub fn unpack_project(folder: &Path, kind: &str, name: &str) -> Result<(), Error> {
    for (file, text) in under(TEMPLATES, "shared").chain(under(TEMPLATES, kind)) {
        // Under their real names, git and cargo would act on these where the templates are kept.
        let file = match file {
            "gitignore" => ".gitignore",
            "Cargo.toml.in" => "Cargo.toml",
            other => other,
        };
        write(&folder.join(file), &text.replace("{{name}}", name), None)?;
    }
    let lock = LOCK.replace("\"new-plugin\"", &format!("\"{name}\""));
    write(&folder.join("Cargo.lock"), &lock, None)?;
    unpack_sdk(&folder.join(SDK_FOLDER), Some(LONG_AGO))
}

/// `since_epoch` dates its files, which are otherwise new.
pub fn unpack_sdk(folder: &Path, since_epoch: Option<Duration>) -> Result<(), Error> {
    let modified = since_epoch.map(|since| SystemTime::UNIX_EPOCH + since);
    SDK.iter()
        .try_for_each(|(file, text)| write(&folder.join(file), text, modified))
}

pub fn unpack_wit(folder: &Path) -> Result<(), Error> {
    under(SDK, "wit").try_for_each(|(file, text)| write(&folder.join(file), text, None))
}

/// Whether a copy of the SDK has this program's WIT.
pub fn has_same_wit(sdk: &Path) -> bool {
    under(SDK, "wit").all(|(file, text)| {
        fs::read_to_string(sdk.join("wit").join(file)).is_ok_and(|copy| copy == text)
    })
}

fn under(files: Files, folder: &str) -> impl Iterator<Item = (&'static str, &'static str)> {
    files.iter().filter_map(move |(path, text)| {
        Some((path.strip_prefix(folder)?.strip_prefix('/')?, *text))
    })
}

fn write(path: &Path, text: &str, modified: Option<SystemTime>) -> Result<(), Error> {
    let create = || -> io::Result<()> {
        fs::create_dir_all(path.parent().unwrap_or(path))?;
        let mut file = File::create(path)?;
        file.write_all(text.as_bytes())?;
        modified.map_or(Ok(()), |time| file.set_modified(time))
    };
    create().map_err(Error::cannot("write", path))
}
