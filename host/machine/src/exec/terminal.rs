//! A pseudo-terminal for a command.

use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::fs::OpenOptionsExt;
use std::os::unix::process::CommandExt;
use std::process::Command;

use rustix::termios::{Winsize, tcsetwinsize};

use super::Size;

/// Makes a new terminal the command's own, and returns its other end.
#[allow(unsafe_code)]
pub fn attach(command: &mut Command, size: Size) -> io::Result<File> {
    let ours = File::options()
        .read(true)
        .write(true)
        .custom_flags(libc::O_NOCTTY)
        .open("/dev/ptmx")?;
    let flags = libc::O_RDWR | libc::O_NOCTTY | libc::O_CLOEXEC;
    // SAFETY: both calls take an open descriptor and no pointer, and the second returns a new descriptor that
    // nothing else owns.
    let theirs = unsafe {
        libc::unlockpt(ours.as_raw_fd());
        match libc::ioctl(ours.as_raw_fd(), libc::TIOCGPTPEER, flags) {
            -1 => return Err(io::Error::last_os_error()),
            descriptor => File::from_raw_fd(descriptor),
        }
    };
    resize(&ours, size);
    command
        .stdin(theirs.try_clone()?)
        .stdout(theirs.try_clone()?)
        .stderr(theirs);
    let take_control = || {
        rustix::process::setsid()?;
        Ok(rustix::process::ioctl_tiocsctty(rustix::stdio::stdin())?)
    };
    // SAFETY: between fork and exec this makes two system calls, and neither allocates nor locks.
    unsafe { command.pre_exec(take_control) };
    Ok(ours)
}

pub fn resize(terminal: &File, size: Size) {
    let size = Winsize {
        ws_col: size.columns,
        ws_row: size.rows,
        ws_xpixel: 0,
        ws_ypixel: 0,
    };
    let _ = tcsetwinsize(terminal, size);
}
