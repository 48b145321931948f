//! Building and testing.

use std::path::PathBuf;

use setpoint_client::{note, report};

use crate::Error;
use crate::package::Contents;
use crate::project::{Project, Toolchain};

#[derive(Debug, clap::Args)]
struct Folder {
    /// The folder of a plugin or a package
    #[arg(default_value = ".")]
    dir: PathBuf,
    #[command(flatten)]
    toolchain: Toolchain,
}

impl Folder {
    fn projects(&self) -> Result<Vec<Project>, Error> {
        match Contents::find(&self.dir)? {
            Some(package) => {
                let projects = package.projects()?;
                if projects.is_empty() {
                    note(
                        "This package has no plugin's folder to build or test. `setpoint plugin install --plan` checks its objects.",
                    );
                }
                Ok(projects)
            }
            None => Ok(vec![Project::open(&self.dir)?]),
        }
    }
}

#[derive(Debug, clap::Args)]
pub struct Build {
    #[command(flatten)]
    folder: Folder,
}

impl Build {
    pub fn run(self) -> Result<(), Error> {
        for project in self.folder.projects()? {
            let component = project.build(&self.folder.toolchain)?;
            report(&component.display().to_string());
        }
        Ok(())
    }
}

#[derive(Debug, clap::Args)]
pub struct Test {
    #[command(flatten)]
    folder: Folder,
}

impl Test {
    pub fn run(self) -> Result<(), Error> {
        let projects = self.folder.projects()?;
        projects
            .iter()
            .try_for_each(|project| project.test(&self.folder.toolchain))
    }
}
