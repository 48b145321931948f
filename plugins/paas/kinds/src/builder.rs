//! Builder: the image in which a runtime's apps are built and run.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The runtime that builds a Dockerfile.
pub const DOCKER: &str = "docker";
/// Those that need no Builder.
pub const HOST_RUNTIMES: [&str; 6] = ["node", "python", "rust", "static", "shell", DOCKER];
pub(crate) const WORD: &str = "^[A-Za-z0-9][A-Za-z0-9._-]{0,62}$";

/// Which Services it is for, and their image.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct BuilderSpec {
    /// As in a Service's build.runtime, such as node or go.
    #[schemars(pattern(WORD))]
    pub runtime: String,
    /// As in a Service's build.version. When absent, it serves those that name no version.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(pattern(WORD))]
    pub version: Option<String>,
    /// An image with the toolchain and /bin/sh, which can be pulled without credentials.
    #[schemars(length(min = 1, max = 512))]
    pub image: String,
}
