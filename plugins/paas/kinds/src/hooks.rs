//! The keys that let a forge or a script start a Deploy without a token.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Each hook is off until its key is named.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Hooks {
    /// The secret of a GitHub, GitLab or Gitea webhook to /hooks/NAMESPACE/NAME/git.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub push: Option<HookKey>,
    /// The key of /hooks/NAMESPACE/NAME/deploy?key=KEY.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deploy: Option<HookKey>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct HookKey {
    /// A Secret of this namespace.
    #[schemars(length(min = 1, max = 253))]
    pub name: String,
    /// Which of its values.
    #[schemars(length(min = 1, max = 253))]
    pub key: String,
}

/// On a Service: the last push that a webhook told of. A change makes it look at its branch at once.
pub const PUSHED: &str = "setpoint/pushed";
