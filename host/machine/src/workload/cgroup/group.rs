//! One group, in each hierarchy. A file is written wherever it exists, which covers v1 and v2 alike.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use cap_std::fs::Dir;

/// The kernel's default, in microseconds.
const CPU_PERIOD: u64 = 100_000;
/// The least and the most that the kernel takes for one period.
const CPU_QUOTAS: (u64, u64) = (1000, 1 << 40);

#[derive(Clone)]
pub struct Group {
    pub parents: Arc<Vec<Dir>>,
    pub path: PathBuf,
}

impl Group {
    pub fn child(&self, name: &str) -> Self {
        Self {
            parents: self.parents.clone(),
            path: self.path.join(name),
        }
    }

    pub fn parent(&self) -> Self {
        Self {
            parents: self.parents.clone(),
            path: self.path.parent().unwrap_or(&self.path).into(),
        }
    }

    pub fn create(&self) -> io::Result<()> {
        let create = |parent: &Dir| parent.create_dir_all(&self.path);
        self.parents.iter().try_for_each(create)
    }

    /// False while the kernel still holds on to it.
    pub fn remove(&self) -> bool {
        let is_busy = |parent: &&Dir| {
            let removed = parent.remove_dir(&self.path);
            removed.is_err_and(|error| error.kind() == io::ErrorKind::ResourceBusy)
        };
        self.parents.iter().filter(is_busy).count() == 0
    }

    pub fn write(&self, file: &str, value: impl ToString) -> io::Result<()> {
        let file = self.path.join(file);
        let mut holders = self.parents.iter().filter(|parent| parent.exists(&file));
        holders.try_for_each(|parent| parent.write(&file, value.to_string()))
    }

    pub fn read(&self, file: &str) -> Option<String> {
        let read = |parent: &Dir| parent.read_to_string(self.path.join(file)).ok();
        self.parents.iter().find_map(read)
    }

    pub fn number(&self, file: &str) -> Option<u64> {
        self.read(file)?.trim().parse().ok()
    }

    /// From a file whose lines are each a name and a number.
    pub fn field(&self, file: &str, name: &str) -> Option<u64> {
        let text = self.read(file)?;
        let mut pairs = text.lines().filter_map(|line| line.split_once(' '));
        pairs.find(|(key, _)| *key == name)?.1.parse().ok()
    }

    /// On v2, gives the groups beneath this one those of our controllers that it has.
    pub fn hand_down(&self) -> io::Result<()> {
        let given = self.read("cgroup.controllers").unwrap_or_default();
        let enable = |name| self.write("cgroup.subtree_control", format!("+{name}"));
        let is_given = |name: &&str| given.split_whitespace().any(|it| it == *name);
        // The CPU comes last, since the kernel refuses it while a real-time process runs.
        ["memory", "pids", "cpu"]
            .into_iter()
            .filter(is_given)
            .try_for_each(enable)
    }

    /// v1 refuses only a limit above that of an outer group, which then holds in its place.
    pub fn limit_cpu(&self, millis: Option<u64>) {
        let quota = millis.map(|millis| {
            let quota = millis.saturating_mul(CPU_PERIOD / 1000);
            quota.clamp(CPU_QUOTAS.0, CPU_QUOTAS.1).to_string()
        });
        let _ = self.write("cpu.max", quota.as_deref().unwrap_or("max"));
        let _ = self.write("cpu.cfs_quota_us", quota.as_deref().unwrap_or("-1"));
    }

    /// With no swap. v1 refuses a limit below what is in use and cannot be reclaimed.
    pub fn limit_memory(&self, bytes: Option<u64>) -> io::Result<()> {
        let bytes = bytes.map(|bytes| bytes.to_string());
        self.write("memory.max", bytes.as_deref().unwrap_or("max"))?;
        self.write("memory.swap.max", 0)?;
        // The limit with swap may never be the lower one, so it goes first when they rise and last when they fall.
        let bytes = bytes.as_deref().unwrap_or("-1");
        let _ = self.write("memory.memsw.limit_in_bytes", bytes);
        self.write("memory.limit_in_bytes", bytes)?;
        self.write("memory.memsw.limit_in_bytes", bytes)
    }
}
