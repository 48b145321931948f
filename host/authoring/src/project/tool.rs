//! Running a compiler or a test runner in a project's folder.

use std::ffi::OsStr;
use std::io::{self, ErrorKind};
use std::path::Path;
use std::process::{Command, Stdio};

use crate::Error;

pub struct Tool {
    pub command: Command,
    /// How to get it.
    advice: &'static str,
}

impl Tool {
    pub fn new(program: impl AsRef<OsStr>, folder: &Path, advice: &'static str) -> Self {
        let mut command = Command::new(program);
        command
            .current_dir(folder)
            .stdin(Stdio::null())
            .stderr(Stdio::inherit());
        Self { command, advice }
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(args);
        self
    }

    /// For tests, whose report is the command's answer.
    pub fn show(mut self) -> Result<(), Error> {
        self.command.stdout(Stdio::inherit());
        self.output().map(drop)
    }

    /// For a build, whose words must not mix with the command's answer.
    pub fn run(mut self) -> Result<(), Error> {
        self.command.stdout(io::stderr());
        self.output().map(drop)
    }

    pub fn output(mut self) -> Result<String, Error> {
        let program = self.command.get_program().display().to_string();
        let fault = match self.command.output() {
            Ok(ended) if ended.status.success() => {
                return Ok(String::from_utf8_lossy(&ended.stdout).into());
            }
            Ok(ended) => {
                let folder = self.command.get_current_dir().unwrap_or(Path::new("."));
                format!("failed in {} ({})", folder.display(), ended.status)
            }
            Err(error) if error.kind() == ErrorKind::NotFound => {
                format!("is not on PATH: {}", self.advice)
            }
            Err(error) => format!("does not start: {error}"),
        };
        Err(Error::Failed(format!("{program} {fault}")))
    }
}
