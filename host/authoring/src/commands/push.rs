//! Publishing.

use std::path::PathBuf;

use setpoint_client::print;

use crate::Error;
use crate::artifact::Artifact;
use crate::oci::{self, Reference, Transport};
use crate::project::Toolchain;

#[derive(Debug, clap::Args)]
pub struct Push {
    /// A component, or the folder of a plugin or a package
    #[arg(value_name = "DIR|FILE")]
    path: PathBuf,
    /// Where it goes: oci://REGISTRY/REPOSITORY[:TAG]
    #[arg(value_name = "oci://REF")]
    reference: Reference,
    #[command(flatten)]
    toolchain: Toolchain,
    #[command(flatten)]
    transport: Transport,
}

impl Push {
    pub async fn run(self) -> Result<(), Error> {
        let artifact = Artifact::of_path(&self.path, &self.toolchain)?;
        let pinned = oci::push(&artifact, &self.reference, &self.transport).await?;
        Ok(print(&pinned.to_string())?)
    }
}
