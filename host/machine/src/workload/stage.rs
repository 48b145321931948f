//! Mounts that runc finds ready, in a mount namespace made for one start.
//!
//! In a user namespace of its own, runc cannot pass through the data folder, which only its owner may enter.
//! So all that it needs is first mounted at a place that anyone can reach and that no other process sees.

use std::ffi::{CStr, CString};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use rustix::fs::{CWD, FileType, Mode, mkdir, mknodat};
use rustix::mount::{MountFlags, mount, mount_bind_recursive};
use rustix::thread::UnshareFlags;

use crate::confine;

/// Every system has it, runc does not read it, and no data folder lies beneath it.
const PLACE: &CStr = c"/sys/firmware";

#[derive(Default)]
pub struct Stage(Vec<(CString, Mount)>);

enum Mount {
    Bind {
        source: CString,
        is_folder: bool,
        writable: bool,
    },
    Overlay(CString),
}

impl Stage {
    /// Returns where runc will find it.
    pub fn bind(&mut self, source: &Path, writable: bool) -> io::Result<String> {
        self.add(Mount::Bind {
            source: CString::new(source.as_os_str().as_bytes())?,
            is_folder: source.is_dir(),
            writable,
        })
    }

    pub fn overlay(&mut self, options: &[String]) -> io::Result<String> {
        let data = options
            .iter()
            .filter(|option| !["nosuid", "nodev"].contains(&option.as_str()));
        self.add(Mount::Overlay(CString::new(
            Vec::from_iter(data.cloned()).join(","),
        )?))
    }

    fn add(&mut self, mount: Mount) -> io::Result<String> {
        let place = format!("{}/{}", PLACE.to_string_lossy(), self.0.len());
        self.0.push((CString::new(place.as_str())?, mount));
        Ok(place)
    }

    #[allow(unsafe_code)]
    pub fn precede(self, runc: &mut tokio::process::Command) {
        // SAFETY: between fork and exec this only makes system calls, and neither allocates nor locks.
        unsafe { runc.pre_exec(move || self.mount()) };
    }

    fn mount(&self) -> io::Result<()> {
        confine::unshare(UnshareFlags::NEWNS)?;
        mount(c"stage", PLACE, c"tmpfs", MountFlags::empty(), c"mode=0755")?;
        for (place, wanted) in &self.0 {
            let place = place.as_c_str();
            match wanted {
                Mount::Bind {
                    is_folder: false, ..
                } => mknodat(CWD, place, FileType::RegularFile, Mode::RUSR, 0)?,
                _ => mkdir(place, Mode::RWXU)?,
            }
            match wanted {
                Mount::Bind {
                    source, writable, ..
                } => {
                    mount_bind_recursive(source.as_c_str(), place)?;
                    // Set out here, it is locked against the container's own root.
                    if !writable {
                        confine::seal(place)?;
                    }
                }
                Mount::Overlay(options) => {
                    let flags = MountFlags::NOSUID | MountFlags::NODEV;
                    mount(c"overlay", place, c"overlay", flags, options.as_c_str())?;
                }
            }
        }
        Ok(())
    }
}
