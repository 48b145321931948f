//! Runs git in a repository of our own, apart from the user's identity, hooks and configuration.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use setpoint_client::{Client, plain};
use tempfile::TempDir;

use crate::Error;

pub struct Scratch(TempDir);

impl Scratch {
    pub fn new() -> Result<Self, Error> {
        let scratch = Self(TempDir::new().map_err(Error::cannot("make a temporary folder"))?);
        let init = [
            "init",
            "--quiet",
            "--bare",
            "--template=",
            "--object-format=sha1",
        ];
        text(scratch.git(&[]).args(init))?;
        Ok(scratch)
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    /// The settings go in the environment, which other users cannot read.
    pub fn git(&self, settings: &[(&str, OsString)]) -> Command {
        let mut git = program();
        git.current_dir(self.path())
            .env("GIT_DIR", self.path())
            .env("GIT_CONFIG_GLOBAL", "/dev/null")
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .env("GIT_CONFIG_COUNT", settings.len().to_string());
        for (index, (key, value)) in settings.iter().enumerate() {
            git.env(format!("GIT_CONFIG_KEY_{index}"), key);
            git.env(format!("GIT_CONFIG_VALUE_{index}"), value);
        }
        git
    }

    /// With a Service's hosted repository as `origin`.
    pub fn hosted(&self, client: &Client, namespace: &str, name: &str) -> Command {
        let server = client.url().as_str().trim_end_matches('/');
        let mut settings = vec![
            (
                "remote.origin.url",
                format!("{server}/git/{namespace}/{name}.git").into(),
            ),
            (
                "http.extraHeader",
                format!("Authorization: Bearer {}", client.token()).into(),
            ),
            ("http.followRedirects", "false".into()),
            ("maintenance.auto", "false".into()),
        ];
        let named = std::env::var_os("SETPOINT_CA_FILE").filter(|file| !file.is_empty());
        let ca = client
            .folder()
            .map(|folder| folder.join("ca.pem"))
            .or(named.map(PathBuf::from));
        settings.extend(
            ca.and_then(|file| file.canonicalize().ok())
                .map(|file| ("http.sslCAInfo", file.into())),
        );
        settings.extend(client.is_local().then(|| ("http.proxy", OsString::new())));
        self.git(&settings)
    }
}

/// Git, with none of the variables that would point it at another repository or make it prompt.
pub fn program() -> Command {
    let mut git = Command::new("git");
    for (name, _) in
        std::env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"GIT_"))
    {
        git.env_remove(name);
    }
    git.env_remove("SSH_ASKPASS")
        .envs([("GIT_TERMINAL_PROMPT", "0"), ("LC_ALL", "C")])
        .stdin(Stdio::null());
    git
}

pub fn output(git: &mut Command) -> Result<Output, Error> {
    git.output()
        .map_err(Error::cannot("run git (see `setpoint doctor`)"))
}

/// What a command that has to succeed prints.
pub fn text(git: &mut Command) -> Result<String, Error> {
    let output = output(git)?;
    match output.status.success() {
        true => Ok(String::from_utf8_lossy(&output.stdout).trim().into()),
        false => Err(complaint(&output)),
    }
}

/// What the server told git, line by line.
pub fn remote_lines(output: &Output) -> Vec<String> {
    let said = plain(&String::from_utf8_lossy(&output.stderr));
    said.lines()
        .filter_map(|line| Some(line.strip_prefix("remote: ")?.trim_end().into()))
        .collect()
}

/// The server's reason if it gave one, else git's.
pub fn complaint(output: &Output) -> Error {
    Error::Failed(match remote_lines(output).join("\n") {
        reason if !reason.is_empty() => reason,
        _ => format!(
            "git failed: {}",
            plain(String::from_utf8_lossy(&output.stderr).trim())
        ),
    })
}
