//! The Service's disk: making it, and passing it from one Deploy to the next.

use paas_kinds::{API_VERSION, DiskSpec, FULL, Phase, whereabouts};
use setpoint_sdk::prelude::*;

use super::is_before_start;
use crate::history::Deploy;
use crate::pass::Pass;
use crate::rollout::Hold;

fn key(name: &str) -> String {
    format!("Disk/{name}")
}

fn disk_of(deploy: &Deploy) -> Option<&String> {
    Some(&deploy.status.template.disk.as_ref()?.name)
}

impl Pass<'_> {
    pub fn required_disks(&self) -> Vec<Requirement> {
        let deploys = [self.history.live(), self.history.unfinished()];
        let named = self.spec.template.disk.iter().map(|disk| &disk.name);
        let mut names: Vec<_> = named
            .chain(deploys.into_iter().flatten().filter_map(disk_of))
            .collect();
        names.sort();
        names.dedup();
        let requirement = |name: &String| Requirement::named(&key(name), API_VERSION, "Disk", name);
        names.into_iter().map(requirement).collect()
    }

    fn disk(&self, name: &str) -> Option<&Object> {
        self.required.get(&key(name))?.first()
    }

    /// Only when it is absent or too small. It is never the Service's child.
    pub(super) fn disk_to_write(&self) -> Option<Child> {
        let (name, size) = (
            &self.spec.template.disk.as_ref()?.name,
            self.runs.disk_size?,
        );
        let present = self.disk(name).map(|disk| disk.spec.parse::<DiskSpec>());
        let cluster = match present {
            Some(Ok(spec)) if spec.size >= size => return None,
            Some(Ok(spec)) => spec.cluster,
            _ => self.spec.template.cluster().cloned(),
        };
        let metadata = json!({"name": name, "annotations": {"setpoint/standalone": "true"}});
        let disk = json!({"apiVersion": API_VERSION, "kind": "Disk", "metadata": metadata, "spec": DiskSpec { size, cluster }});
        Some(Child::new(key(name), disk))
    }

    /// Nothing is stopped for a disk that is not there.
    pub fn await_disk(&self, deploy: &mut Deploy) -> Result<(), Hold> {
        // The disk is the Service's: an earlier version gets today's, and none that has been given up since.
        if deploy.spec.rollback_to.is_some() && is_before_start(deploy) {
            deploy.status.template.disk = self.spec.template.disk.clone();
        }
        let Some(name) = disk_of(deploy).filter(|_| is_before_start(deploy)) else {
            return Ok(());
        };
        let cluster = deploy.status.template.cluster().map(String::as_str);
        let place = self.disk(name).map(|disk| disk.spec["cluster"].as_str());
        if let Some(place) = place.filter(|place| *place != cluster) {
            let (there, here) = (whereabouts(place), whereabouts(cluster));
            let message = format!("the Disk {name} is {there}, and this Deploy would run {here}");
            return Err(Hold::Failed("DiskElsewhere".into(), message));
        }
        let ready = self.disk(name).map(|disk| disk.condition(Condition::READY));
        let why = match ready {
            Some(Some(ready)) if ready.status == Truth::True || ready.reason == FULL => {
                return Ok(());
            }
            Some(Some(ready)) => format!("is not ready: {}", ready.message),
            None if self.runs.disk_size.is_none() => {
                "does not exist; create it, or set spec.disk.size".into()
            }
            _ => "is being created".into(),
        };
        Err(Hold::Waiting(
            "AwaitingDisk",
            format!("the Disk {name} {why}"),
        ))
    }

    /// The new instance's time to become healthy runs only once the old one has ended.
    pub fn await_handover(&self, deploy: &Deploy) -> Result<(), Hold> {
        self.disk_holder(deploy).map_or(Ok(()), |holder| {
            let message = format!("stopping {holder}, which has the disk");
            Err(Hold::Waiting("Stopping", message))
        })
    }

    /// What has the Deploy's disk in its place: an Instance of another, or the Deploy that is to replace it.
    pub(super) fn disk_holder<'a>(&'a self, deploy: &Deploy) -> Option<&'a String> {
        let (disk, own) = (disk_of(deploy)?, format!("{}-0", deploy.name));
        let successor = self.history.unfinished().filter(|next| {
            deploy.status.phase == Phase::Live
                && next.status.phase == Phase::Starting
                && disk_of(next) == Some(disk)
        });
        let mut mounts = self.runs.mounts.iter();
        let other = mounts.find(|(instance, mounted)| mounted == disk && *instance != own);
        (successor.map(|next| &next.name)).or(other.map(|(instance, _)| instance))
    }

    /// The live Deploy's `Ready`, while it is stopped for its disk's sake.
    pub fn displaced(&self, live: &Deploy) -> Option<Condition> {
        let holder = self.disk_holder(live).filter(|_| self.spec.replicas > 0)?;
        let message = format!("it is stopped while {holder} has its disk");
        Some(Condition::ready(false, "Starting", message))
    }

    /// The app may still serve, so this is no matter for `Ready`.
    pub fn full_disk(&self) -> Option<Condition> {
        let disk = self.disk(disk_of(self.history.live()?)?)?;
        let ready = disk.condition(Condition::READY)?;
        (ready.reason == FULL).then(|| Condition::new("DiskSpace", false, FULL, ready.message))
    }
}
