//! Whether a new head changes any of the paths that are watched.

use std::path::Path;

use super::{FETCH_TIME, LIST_TIME, Repository, create};
use crate::error::Result;
use crate::protocol::PathFilter;
use crate::validate;

impl Repository {
    /// Fetches the two commits' trees, without their files where the server can. `scratch` is an empty folder.
    pub async fn touches(&self, filter: &PathFilter, head: &str, scratch: &Path) -> Result<bool> {
        validate::commit(&filter.since).and(validate::commit(head))?;
        create(scratch)?;
        let mut fetch = self.git(
            Some(scratch),
            &["fetch", "--quiet", "--no-tags", "--depth=1"],
        );
        fetch.args(["--filter=blob:none", "origin", &filter.since, head]);
        self.run(fetch, FETCH_TIME).await?;
        let mut compare = self.git(
            Some(scratch),
            &["diff-tree", "-r", "--name-only", "--no-renames"],
        );
        compare
            .args([&filter.since, head, "--"])
            .args(&filter.paths);
        Ok(!self.run(compare, LIST_TIME).await?.is_empty())
    }
}
