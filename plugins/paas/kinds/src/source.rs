//! Where a Service's code comes from.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::COMMIT;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [{"rule": "has(self.git) != has(self.hosted)", "message": "set exactly one of git and hosted"}]))]
pub struct Source {
    /// A repository elsewhere. Its branch is followed unless a commit is given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub git: Option<GitSource>,
    /// The Service's own repository, at /git/NAMESPACE/NAME.git. A push deploys.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hosted: Option<HostedSource>,
    /// The commit to deploy. The same as git.commit.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(pattern(COMMIT))]
    pub commit: Option<String>,
    /// The app's folder in the repository. The same as git.rootDir or hosted.rootDir.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 1024))]
    pub root_dir: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct GitSource {
    /// An https://, http:// or git:// URL. A local path or a private address needs an administrator.
    #[schemars(length(min = 1, max = 2048))]
    pub url: String,
    /// The repository's default branch when absent.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 255))]
    pub branch: Option<String>,
    /// Deploys this commit, and does not follow the branch.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(pattern(COMMIT))]
    pub commit: Option<String>,
    /// The app's folder in the repository. Its root when absent.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 1024))]
    pub root_dir: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct HostedSource {
    /// Another Service of this namespace, whose repository is used. A push there does not deploy this one.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 63), pattern("^[a-z0-9][-a-z0-9]*$"))]
    pub service: Option<String>,
    /// The repository's default branch when absent.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 255))]
    pub branch: Option<String>,
    /// The app's folder in the repository. Its root when absent.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 1024))]
    pub root_dir: Option<String>,
}

/// A repository and a branch of it, however the Service spelled them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Repository {
    /// The git URL of a repository elsewhere.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    /// A repository that is pushed to this installation, as its Service's NAME@UID.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hosted: Option<String>,
    /// The repository's default branch when absent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
}

impl Source {
    pub fn repository(&self, service: &str, uid: &str) -> Repository {
        match &self.git {
            Some(git) => Repository {
                url: Some(git.url.clone()),
                hosted: None,
                branch: git.branch.clone(),
            },
            None => Repository {
                url: None,
                hosted: (self.hosted.as_ref())
                    .and_then(|hosted| hosted.service.clone())
                    .or_else(|| Some(format!("{service}@{uid}"))),
                branch: self
                    .hosted
                    .as_ref()
                    .and_then(|hosted| hosted.branch.clone()),
            },
        }
    }

    pub fn commit(&self) -> Option<&String> {
        self.git
            .as_ref()
            .and_then(|git| git.commit.as_ref())
            .or(self.commit.as_ref())
    }

    /// Empty for the repository's root.
    pub fn root_dir(&self) -> &str {
        let git = self.git.as_ref().and_then(|git| git.root_dir.as_deref());
        let hosted = self
            .hosted
            .as_ref()
            .and_then(|hosted| hosted.root_dir.as_deref());
        git.or(hosted)
            .or(self.root_dir.as_deref())
            .unwrap_or_default()
    }

    /// Whether new commits are found by watching a branch.
    pub fn is_followed(&self) -> bool {
        self.git.is_some() && self.commit().is_none()
    }
}
