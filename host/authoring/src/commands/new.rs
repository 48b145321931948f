//! Unpacking a project, and the SDK in one.

use std::fs;
use std::path::{Path, PathBuf};

use setpoint_client::report;

use crate::component::slug;
use crate::{Error, kit};

#[derive(Debug, clap::Args)]
pub struct New {
    /// A new or empty folder. The plugin is named after it
    dir: PathBuf,
    /// The world that the plugin implements
    #[arg(long, value_parser = ["policy", "function", "driver", "action"])]
    kind: String,
}

impl New {
    pub fn run(self) -> Result<(), Error> {
        let Self { dir, kind } = self;
        fs::create_dir_all(&dir).map_err(Error::cannot("create", &dir))?;
        let entries = fs::read_dir(&dir).map_err(Error::cannot("read", &dir))?;
        if entries.flatten().any(|entry| entry.file_name() != ".git") {
            return Err(Error::Failed(format!(
                "{} is not empty: name a new folder",
                dir.display()
            )));
        }
        let name = crate_name(&dir.canonicalize().map_err(Error::cannot("read", &dir))?);
        kit::unpack_project(&dir, &kind, &name)?;
        let dir = dir.display();
        report(&format!(
            "Created the {kind} {name} in {dir}. Edit src/lib.rs there, then:\n  setpoint plugin test {dir}\n  setpoint plugin install {dir}"
        ));
        Ok(())
    }
}

fn crate_name(folder: &Path) -> String {
    let name = slug(&folder.file_name().unwrap_or_default().to_string_lossy());
    if kit::is_free(&name) {
        name
    } else {
        slug(&format!("plugin-{name}"))
    }
}

#[derive(Debug, clap::Args)]
pub struct UpdateSdk {
    /// The plugin's folder
    #[arg(default_value = ".")]
    dir: PathBuf,
}

impl UpdateSdk {
    pub fn run(self) -> Result<(), Error> {
        let sdk = self.dir.join(kit::SDK_FOLDER);
        if !sdk.join("Cargo.toml").is_file() {
            return Err(Error::Failed(format!(
                "there is no SDK in {}: name a folder that `setpoint plugin new` made",
                sdk.display()
            )));
        }
        fs::remove_dir_all(&sdk).map_err(Error::cannot("remove", &sdk))?;
        kit::unpack_sdk(&sdk, None)?;
        report(&format!("{} updated", sdk.display()));
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_folder_gives_a_name_that_cargo_and_the_server_take() {
        for (folder, name) in [
            ("/a/Max_Replicas", "max-replicas"),
            ("/tmp/.tmp x.1", "tmp-x-1"),
            ("/a/3d", "plugin-3d"),
            ("/a/serde", "plugin-serde"),
            ("/a/test", "plugin-test"),
            ("/a/é", "plugin"),
        ] {
            assert_eq!(crate_name(Path::new(folder)), name);
        }
    }
}
