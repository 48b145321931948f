//! Which version of the file is in force: the one that was applied, or a later one from the repository.

use blueprint_file::File;
use paas_kinds::{BlueprintSync, BranchSpec, BranchStatus, Repository, fingerprint};
use setpoint_sdk::prelude::*;

use crate::{Pass, UNKNOWN};

const KEPT_SYNCS: usize = 20;

impl Pass<'_> {
    /// Returns why the repository is not followed just now.
    pub fn sync(&mut self) -> Option<String> {
        let applied = fingerprint(&(&self.spec.content, &self.spec.repo));
        if self.status.applied != applied {
            (self.status.applied, self.status.seen) = (applied, None);
            if self.spec.content.is_some() {
                self.status.content.clone_from(&self.spec.content);
                self.record(None, None);
            }
        }
        let head = match self.watch()? {
            Ok(head) => head,
            Err(cause) => return Some(cause),
        };
        self.status.branch = head.branch;
        let version = fingerprint(&head.content);
        let before = self.status.seen.replace(version.clone());
        if head.content.is_some() && head.content == self.status.content {
            match self
                .status
                .syncs
                .last_mut()
                .filter(|last| last.error.is_none())
            {
                Some(last) => last.commit = last.commit.take().or(head.commit),
                None => self.record(head.commit, None),
            }
        } else if before.map_or(self.spec.content.is_none(), |before| before != version) {
            let error = self.fault(head.content.as_deref());
            if error.is_none() {
                self.status.content = head.content;
            }
            self.record(head.commit, error);
        }
        None
    }

    /// None while there is nothing to follow, or no news of it.
    fn watch(&mut self) -> Option<Result<BranchStatus, String>> {
        let is_wanted = self.spec.auto_sync || self.status.content.is_none();
        let url = self.spec.repo.clone().filter(|_| is_wanted)?;
        let credentials = self.spec.credentials.clone();
        let secret = credentials
            .as_ref()
            .and_then(|name| self.find("Secret", name));
        let spec = BranchSpec {
            repository: Repository {
                url: Some(url),
                hosted: None,
                branch: self.spec.branch.clone(),
                credentials,
            },
            credentials_version: secret.map(|secret| secret.metadata.resource_version.clone()),
            file: Some(self.spec.path.clone()),
            ..BranchSpec::default()
        };
        // No Service has a dot in its name.
        let name = format!("{}.blueprint", self.request.composite.metadata.name);
        self.add("Branch", json!({"name": name}), json!(spec));
        let is_current = |branch: &&Object| {
            branch
                .spec
                .parse::<BranchSpec>()
                .is_ok_and(|stored| stored == spec)
        };
        let branch = self.child("Branch", &name).filter(is_current)?;
        let ready = branch.condition(Condition::READY)?;
        match &*ready.reason {
            paas_kinds::UNREACHABLE | paas_kinds::BRANCH_GONE => Some(Err(ready.message)),
            "Resolved" => {
                let head = branch.status.parse::<BranchStatus>().ok();
                head.filter(|head| head.commit.as_deref() != Some(UNKNOWN))
                    .map(Ok)
            }
            _ => None,
        }
    }

    fn fault(&self, content: Option<&str>) -> Option<String> {
        let path = &self.spec.path;
        let file = match content.map(|text| File::read(text.as_bytes())) {
            None => return Some(format!("the repository has no {path}")),
            Some(Err(fault)) => return Some(format!("{path}:{fault}")),
            Some(Ok(file)) => file,
        };
        // The policy has seen the spec, and trusts this function to add no such source to it.
        let admitted = self
            .spec
            .content
            .as_ref()
            .and_then(|text| File::read(text.as_bytes()).ok());
        let mut trusted = admitted
            .as_ref()
            .map(File::local_sources)
            .unwrap_or_default();
        trusted.extend(self.spec.repo.as_deref());
        (!file.local_sources().is_subset(&trusted)).then(|| {
            format!(
                "{path} names a new local path or private address; an administrator has to apply it"
            )
        })
    }

    fn record(&mut self, commit: Option<String>, error: Option<String>) {
        let syncs = &mut self.status.syncs;
        let time = i64::try_from(self.request.now)
            .ok()
            .and_then(|now| jiff::Timestamp::from_millisecond(now).ok());
        syncs.push(BlueprintSync {
            number: syncs.last().map_or(1, |last| last.number + 1),
            commit,
            at: format!("{:.3}", time.unwrap_or_default()),
            error,
        });
        syncs.drain(..syncs.len().saturating_sub(KEPT_SYNCS));
    }
}
