//! The command line.

mod develop;
mod install;
mod list;
mod new;
mod push;
mod uninstall;

use std::io::ErrorKind;

use crate::Error;

#[derive(Debug, clap::Subcommand)]
pub enum Plugin {
    /// Start a plugin in Rust, with tests, a sample manifest and a copy of the SDK
    New(new::New),
    /// Build a plugin, or those of a package, and print the path of each component
    Build(develop::Build),
    /// Run the tests of a plugin, or those of a package, with no server
    Test(develop::Test),
    /// Replace a plugin's copy of the SDK with this program's
    UpdateSdk(new::UpdateSdk),
    /// Install or upgrade a plugin or a package
    Install(install::Install),
    /// Publish a plugin or a package to an OCI registry, and print its reference by digest
    Push(push::Push),
    /// List the installed plugins and packages
    List(list::List),
    /// Remove a package with all its objects, or a plugin that is in none
    Uninstall(uninstall::Uninstall),
}

impl Plugin {
    /// The caller prints the error, and exits with its [`Error::exit_code`].
    pub async fn run(self) -> Result<(), Error> {
        let result = match self {
            Self::New(command) => command.run(),
            Self::Build(command) => command.run(),
            Self::Test(command) => command.run(),
            Self::UpdateSdk(command) => command.run(),
            Self::Install(command) => command.run().await,
            Self::Push(command) => command.run().await,
            Self::List(command) => command.run().await,
            Self::Uninstall(command) => command.run().await,
        };
        match result {
            Err(Error::Client(setpoint_client::Error::Stdout(error)))
                if error.kind() == ErrorKind::BrokenPipe =>
            {
                Ok(())
            }
            result => result,
        }
    }
}
