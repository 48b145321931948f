//! Memory and process limits, in groups beneath the one that we were started in.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use cap_std::fs::{Dir, OpenOptions};
use tokio_util::task::TaskTracker;

const ROOT: &str = "/sys/fs/cgroup";
/// Lists our groups, for whoever cleans up after a crash.
const LIST: &str = "cgroups";
/// Where Setpoint's own processes go when cgroup v2 needs their group to be empty.
const LEAF: &str = "setpoint-control";
const CONTROLLERS: &str = "+memory +pids";

/// Open before we enter our mount namespace, in which the paths are read-only.
pub struct Cgroups {
    parents: Arc<Vec<Dir>>,
    name: String,
    removals: TaskTracker,
}

impl Cgroups {
    /// With none of the hierarchies that the kernel withholds.
    pub fn create(home: &Path) -> Self {
        Self::sweep(home);
        let mut hasher = DefaultHasher::new();
        home.hash(&mut hasher);
        let name = format!("setpoint-{:016x}", hasher.finish());
        let own = own_groups();
        let listed: Vec<_> = own
            .iter()
            .map(|group| format!("{}\n", group.join(&name).display()))
            .collect();
        let _ = fs::write(home.join(LIST), listed.concat());
        let parents = own
            .iter()
            .filter_map(|group| prepare(group, &name).ok())
            .collect();
        Self {
            parents: Arc::new(parents),
            name,
            removals: TaskTracker::new(),
        }
    }

    /// Whether `create` can get both limits.
    pub fn available() -> bool {
        let own = own_groups();
        let writable =
            |group: &PathBuf| rustix::fs::access(group, rustix::fs::Access::WRITE_OK).is_ok();
        let usable = |group: &PathBuf| match fs::read_to_string(group.join("cgroup.controllers")) {
            Ok(given) => {
                given.contains("memory")
                    && given.contains("pids")
                    && (group == Path::new(ROOT) || members(group).is_some())
            }
            Err(_) => own.len() == 2,
        };
        !own.is_empty() && own.iter().all(|group| writable(group) && usable(group))
    }

    /// Removes the groups of a machine process that has ended.
    pub fn sweep(home: &Path) {
        let listed = fs::read_to_string(home.join(LIST)).unwrap_or_default();
        for group in listed.lines().filter(|group| group.starts_with(ROOT)) {
            for child in fs::read_dir(group).into_iter().flatten().flatten() {
                let _ = fs::remove_dir(child.path());
            }
            let _ = fs::remove_dir(group);
        }
    }

    pub fn add(&self, id: u64, memory: u64, pids: u32) -> io::Result<Cgroup> {
        let path = Path::new(&self.name).join(id.to_string());
        let cgroup = Cgroup {
            parents: self.parents.clone(),
            path,
            memory,
            removals: self.removals.clone(),
        };
        let limits = [
            ("pids.max", pids.into()),
            ("memory.max", memory),
            ("memory.swap.max", 0),
            ("memory.limit_in_bytes", memory),
            ("memory.memsw.limit_in_bytes", memory),
        ];
        for parent in self.parents.iter() {
            parent.create_dir(&cgroup.path)?;
            for (file, limit) in limits.map(|(file, limit)| (cgroup.path.join(file), limit)) {
                if parent.exists(&file) {
                    parent.write(file, limit.to_string())?;
                }
            }
        }
        Ok(cgroup)
    }

    pub async fn close(&self) {
        self.removals.close();
        self.removals.wait().await;
        self.remove();
    }

    fn remove(&self) {
        for parent in self.parents.iter() {
            let _ = parent.remove_dir(&self.name);
        }
    }
}

/// For a start that fails.
impl Drop for Cgroups {
    fn drop(&mut self) {
        self.remove();
    }
}

/// One group on cgroup v2; on v1, that of each controller.
fn own_groups() -> Vec<PathBuf> {
    let unified = Path::new(ROOT).join("cgroup.controllers").exists();
    let group = |line: &str| {
        let (controller, path) = line.split_once(':')?.1.split_once(":/")?;
        let wanted = if unified {
            controller.is_empty()
        } else {
            ["memory", "pids"].contains(&controller)
        };
        wanted.then(|| {
            Path::new(ROOT)
                .join(controller)
                .join(path.trim_end_matches(LEAF))
        })
    };
    let groups = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    groups.lines().filter_map(group).collect()
}

/// The processes in a group, if all of them run this program.
fn members(group: &Path) -> Option<Vec<String>> {
    let program = |pid: &str| {
        fs::metadata(format!("/proc/{pid}/exe"))
            .ok()
            .map(|it| (it.dev(), it.ino()))
    };
    let members = fs::read_to_string(group.join("cgroup.procs")).ok()?;
    members
        .lines()
        .map(|pid| (program(pid) == program("self")).then(|| pid.into()))
        .collect()
}

fn prepare(own: &Path, name: &str) -> io::Result<Dir> {
    let control = "cgroup.subtree_control";
    let unified = own.join(control).exists();
    if unified && fs::write(own.join(control), CONTROLLERS).is_err() {
        // Only a group with no process of its own may hand controllers down.
        let members = members(own).ok_or(io::ErrorKind::ResourceBusy)?;
        fs::create_dir_all(own.join(LEAF))?;
        members
            .iter()
            .try_for_each(|pid| fs::write(own.join(LEAF).join("cgroup.procs"), pid))?;
        fs::write(own.join(control), CONTROLLERS)?;
    }
    fs::create_dir_all(own.join(name))?;
    if unified {
        fs::write(own.join(name).join(control), CONTROLLERS)?;
    }
    Dir::open_ambient_dir(own, cap_std::ambient_authority())
}

pub struct Cgroup {
    parents: Arc<Vec<Dir>>,
    path: PathBuf,
    memory: u64,
    removals: TaskTracker,
}

impl Cgroup {
    /// Makes the command start inside the group.
    #[allow(unsafe_code)]
    pub fn enclose(&self, command: &mut tokio::process::Command) -> io::Result<()> {
        let door = |parent: &Dir| {
            let open =
                |file| parent.open_with(self.path.join(file), OpenOptions::new().write(true));
            // Moving one thread, as v1 can, spares a kernel-wide lock that takes many milliseconds.
            Ok(open("tasks").or_else(|_| open("cgroup.procs"))?.into_std())
        };
        let doors: Vec<File> = self.parents.iter().map(door).collect::<io::Result<_>>()?;
        let enter = move || {
            Ok(doors
                .iter()
                .try_for_each(|door| rustix::io::write(door, b"0").map(drop))?)
        };
        // SAFETY: between fork and exec this only makes write calls, and neither allocates nor locks.
        unsafe { command.pre_exec(enter) };
        Ok(())
    }

    /// The limit, if the kernel has killed for it.
    pub fn exceeded_memory(&self) -> Option<u64> {
        let killed = |parent: &Dir, file| {
            let counts = parent
                .read_to_string(self.path.join(file))
                .unwrap_or_default();
            counts.lines().any(|line| {
                line.strip_prefix("oom_kill ")
                    .is_some_and(|count| count != "0")
            })
        };
        let any = |parent| killed(parent, "memory.events") || killed(parent, "memory.oom_control");
        self.parents.iter().any(any).then_some(self.memory)
    }
}

impl Drop for Cgroup {
    /// A group stays busy while the kernel takes its last process's mounts apart.
    fn drop(&mut self) {
        let (parents, path) = (self.parents.clone(), self.path.clone());
        self.removals.spawn(async move {
            for parent in parents.iter() {
                let mut pause = Duration::from_millis(2);
                while parent
                    .remove_dir(&path)
                    .is_err_and(|error| error.kind() == io::ErrorKind::ResourceBusy)
                    && pause < Duration::from_secs(4)
                {
                    tokio::time::sleep(pause).await;
                    pause *= 2;
                }
            }
        });
    }
}
