//! Who we are to a registry: from the environment, or else from what `docker login` left.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind, Write};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::{env, fs};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::Deserialize;
use setpoint_registry::Credentials;

pub const ADVICE: &str = "run `docker login`, or set SETPOINT_REGISTRY_USERNAME and SETPOINT_REGISTRY_PASSWORD, or SETPOINT_REGISTRY_TOKEN";

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct DockerConfig {
    auths: BTreeMap<String, Login>,
    cred_helpers: BTreeMap<String, String>,
    creds_store: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Login {
    /// `USERNAME:PASSWORD`, in base64.
    auth: String,
    username: String,
    password: String,
    registrytoken: String,
}

pub fn find(registry: &str) -> Result<Credentials, String> {
    let variable = |name| {
        let value = env::var(format!("SETPOINT_REGISTRY_{name}"));
        value.ok().filter(|value| !value.is_empty())
    };
    match (
        variable("TOKEN"),
        variable("USERNAME"),
        variable("PASSWORD"),
    ) {
        (Some(token), ..) => Ok(Credentials::Token(token)),
        (None, Some(username), Some(password)) => Ok(Credentials::Password { username, password }),
        (None, None, None) => DockerConfig::read()?.credentials(registry),
        _ => Err("set both SETPOINT_REGISTRY_USERNAME and SETPOINT_REGISTRY_PASSWORD".into()),
    }
}

impl DockerConfig {
    fn read() -> Result<Self, String> {
        let folder = env::var_os("DOCKER_CONFIG").map(PathBuf::from);
        let Some(folder) = folder.or_else(|| Some(env::home_dir()?.join(".docker"))) else {
            return Ok(Self::default());
        };
        let file = folder.join("config.json");
        let config = match fs::read(&file) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Self::default()),
            Err(error) => Err(error.to_string()),
            // Serde's own message may quote a password.
            Ok(bytes) => serde_json::from_slice(&bytes)
                .map_err(|error| format!("it is malformed at line {}", error.line())),
        };
        config.map_err(|cause| format!("cannot read {}: {cause}", file.display()))
    }

    fn credentials(self, registry: &str) -> Result<Credentials, String> {
        let server = match registry {
            "docker.io" => "https://index.docker.io/v1/",
            other => other,
        };
        let helper = self.cred_helpers.get(server).or(self.creds_store.as_ref());
        if let Some(helper) = helper.filter(|helper| !helper.is_empty()) {
            let program = format!("docker-credential-{helper}");
            return ask(&program, server).map_err(|error| format!("cannot run {program}: {error}"));
        }
        let mut logins = self.auths.into_iter();
        match logins.find(|(key, _)| host(key) == host(server)) {
            Some((_, login)) => login.credentials().ok_or_else(|| {
                format!("docker's config.json has no usable login for {registry}: {ADVICE}")
            }),
            None => Ok(Credentials::Anonymous),
        }
    }
}

/// Older clients wrote a URL as the key.
fn host(key: &str) -> &str {
    let key = key.split_once("://").map_or(key, |(_, rest)| rest);
    key.split_once('/').map_or(key, |(host, _)| host)
}

impl Login {
    fn credentials(self) -> Option<Credentials> {
        if !self.registrytoken.is_empty() {
            return Some(Credentials::Token(self.registrytoken));
        }
        let (mut username, mut password) = (self.username, self.password);
        if !self.auth.is_empty() {
            let pair = String::from_utf8(BASE64_STANDARD.decode(self.auth).ok()?).ok()?;
            let (name, secret) = pair.split_once(':')?;
            (username, password) = (name.into(), secret.into());
        }
        Some(if username.is_empty() {
            Credentials::Anonymous
        } else {
            Credentials::Password { username, password }
        })
    }
}

/// A credential helper that knows nothing of a server says so in words, not JSON.
fn ask(program: &str, server: &str) -> io::Result<Credentials> {
    #[derive(Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct Answer {
        username: String,
        secret: String,
    }
    let mut helper = Command::new(program)
        .arg("get")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()?;
    if let Some(mut stdin) = helper.stdin.take() {
        stdin.write_all(server.as_bytes())?;
    }
    let answer = serde_json::from_slice(&helper.wait_with_output()?.stdout);
    Ok(answer.map_or(Credentials::Anonymous, |answer: Answer| {
        Credentials::Password {
            username: answer.username,
            password: answer.secret,
        }
    }))
}
