//! Finds the groups that we were started in, and makes room beneath them.

use std::fs;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use cap_std::fs::Dir;

pub const ROOT: &str = "/sys/fs/cgroup";
/// Where Setpoint's own processes go when cgroup v2 needs their group to be empty.
const LEAF: &str = "setpoint-control";
const CONTROLLERS: &str = "+memory +pids";
const V1: [&str; 4] = ["cpu", "cpuacct", "memory", "pids"];

/// Whether the kernel lets us limit CPU, memory and processes.
pub fn are_available() -> bool {
    let own = own_groups();
    let writable =
        |group: &PathBuf| rustix::fs::access(group, rustix::fs::Access::WRITE_OK).is_ok();
    let given = |group: &PathBuf| match fs::read_to_string(group.join("cgroup.controllers")) {
        Ok(given) if group == Path::new(ROOT) || members(group).is_some() => given,
        Ok(_) => String::new(),
        Err(_) => (group.strip_prefix(ROOT).ok())
            .and_then(|rest| Some(rest.iter().next()?.to_str()?.replace(',', " ")))
            .unwrap_or_default(),
    };
    let given: Vec<_> = own.iter().filter(|it| writable(it)).map(given).collect();
    let has = |name| (given.iter().flat_map(|it| it.split_whitespace())).any(|it| it == name);
    ["cpu", "memory", "pids"].into_iter().all(has)
}

/// Removes a group and those beneath it.
pub fn remove_all(group: &Path) {
    for child in fs::read_dir(group).into_iter().flatten().flatten() {
        if child.file_type().is_ok_and(|kind| kind.is_dir()) {
            remove_all(&child.path());
        }
    }
    let _ = fs::remove_dir(group);
}

/// One group on cgroup v2; on v1, that of each controller.
pub fn own_groups() -> Vec<PathBuf> {
    let unified = Path::new(ROOT).join("cgroup.controllers").exists();
    let group = |line: &str| {
        let (controller, path) = line.split_once(':')?.1.split_once(":/")?;
        let wanted = if unified {
            controller.is_empty()
        } else {
            // Some are mounted together, as "cpu,cpuacct".
            controller.split(',').any(|name| V1.contains(&name))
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

pub fn prepare(own: &Path, name: &str) -> io::Result<Dir> {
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
        // Some systems hand a user no CPU controller.
        for group in [own.to_owned(), own.join(name)] {
            let _ = fs::write(group.join(control), "+cpu");
        }
    }
    Dir::open_ambient_dir(own, cap_std::ambient_authority())
}
