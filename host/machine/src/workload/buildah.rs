//! A Dockerfile's build: the job that stands for it, and what that job runs in its container.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use super::container::{CACHE, INIT, SECRETS};
use crate::protocol::{self, Dockerfile};

pub const OUTPUT: &str = "/.setpoint/output";
/// Not on a disk, and unlike /dev/shm not seen by a RUN step.
pub const MEMORY: &str = "/.setpoint/memory";
const RECIPE: &str = "SETPOINT_DOCKERFILE";
/// Before the name of each build argument, so that none can steer the shell or this program.
const ARGUMENT: &str = "SETPOINT_ARG_";
const IMAGE: &str = "localhost/app";
const LOGIN: &str = "/.setpoint/memory/auth.json";
/// Buildah, its loader or Go's runtime read variables that start so. Their values go on the command line instead.
const STEERING: [&str; 26] = [
    "_",
    "ALL_PROXY",
    "BUILDAH",
    "CONTAINERS",
    "DOCKER_CONFIG",
    "GCONV",
    "GLIBC",
    "GNUPG",
    "GODEBUG",
    "GOGC",
    "GOMAXPROCS",
    "GOMEMLIMIT",
    "GOTRACEBACK",
    "HOME",
    "HTTP",
    "LD_",
    "LOCPATH",
    "MALLOC_",
    "NO_PROXY",
    "OCICRYPT",
    "PATH",
    "REGISTR",
    "SSL_CERT",
    "STORAGE_",
    "TMPDIR",
    "XDG_",
];
/// Shorter values are ordinary words.
const SHORTEST_SECRET: usize = 6;
/// How much of an image's id buildah prints after each step.
const SHORT_ID: usize = 11;

/// The command that builds the Dockerfile, with the given one's env as its arguments.
pub fn job(dockerfile: &Dockerfile, given: &protocol::Command) -> protocol::Command {
    let arguments = given
        .env
        .iter()
        .map(|(name, value)| (format!("{ARGUMENT}{name}"), value.clone()));
    protocol::Command {
        script: format!("exec {INIT} machine buildah"),
        env: arguments
            .chain([(RECIPE.into(), json!(dockerfile).to_string())])
            .collect(),
        ..given.clone()
    }
}

/// Adds what buildah expects of its system. `seccomp` is the filter for RUN steps.
pub fn furnish(root: &Path, seccomp: &Value) -> io::Result<()> {
    for folder in ["etc/containers", "run", "sys", "var/tmp"] {
        fs::create_dir_all(root.join(folder))?;
    }
    let files = [
        (
            "containers.conf",
            include_str!("../../assets/containers/containers.conf"),
        ),
        (
            "policy.json",
            include_str!("../../assets/containers/policy.json"),
        ),
        (
            "registries.conf",
            include_str!("../../assets/containers/registries.conf"),
        ),
        ("seccomp.json", &seccomp.to_string()),
    ];
    files
        .iter()
        .try_for_each(|(name, text)| fs::write(root.join("etc/containers").join(name), text))
}

/// Runs in the container, in the app's folder.
pub fn run() -> io::Result<()> {
    let recipe: Dockerfile =
        serde_json::from_str(&std::env::var(RECIPE).map_err(io::Error::other)?)?;
    let named =
        |(name, value): (String, String)| Some((name.strip_prefix(ARGUMENT)?.to_owned(), value));
    let arguments: Vec<_> = std::env::vars().filter_map(named).collect();
    // The build before this one may still be being ended.
    let lock = File::create(Path::new(CACHE).join("layers.lock"))?;
    lock.lock()?;
    buildah(&["rm", "--all"]).output()?;

    let mut build = buildah(&[
        "build",
        "--layers",
        "--isolation=chroot",
        "--network=host",
        "--format=docker",
    ]);
    build.args([
        "--ulimit=core=0:0",
        "--http-proxy=false",
        "--pull=true",
        "--tag",
        IMAGE,
    ]);
    build.args(
        recipe
            .target
            .iter()
            .map(|stage| format!("--target={stage}")),
    );
    for (name, value) in &arguments {
        if STEERING
            .iter()
            .any(|start| name.to_uppercase().starts_with(start))
        {
            build.arg(format!("--build-arg={name}={value}"));
        } else {
            build.env(name, value).args([
                format!("--build-arg={name}"),
                format!("--secret=id={name},env={name}"),
            ]);
        }
    }
    for file in fs::read_dir(SECRETS).into_iter().flatten().flatten() {
        let id = file.file_name().to_string_lossy().replace('.', "_");
        build.arg(format!("--secret=id={id},src={}", file.path().display()));
    }
    if let Some(basic) = recipe.credentials.basic() {
        let registry = recipe.credentials.registry.as_deref();
        let registry = registry.ok_or_else(|| {
            io::Error::other("the registry's credentials lack the key `registry`, such as ghcr.io")
        })?;
        fs::write(
            LOGIN,
            json!({"auths": {registry: {"auth": basic}}}).to_string(),
        )?;
        build.args(["--authfile", LOGIN]);
    }
    let here = std::env::current_dir()?;
    build
        .arg("--file")
        .arg(here.join(&recipe.file))
        .arg(here.join(&recipe.context));

    let values = arguments.iter().flat_map(|(_, value)| value.lines());
    let mut secrets: Vec<_> = values
        .filter(|value| value.len() >= SHORTEST_SECRET)
        .collect();
    secrets.sort_by_key(|value| std::cmp::Reverse(value.len()));
    let mut used = HashSet::new();
    relay(build, |line| {
        used.extend(
            line.strip_prefix("--> ")
                .and_then(|id| id.get(..SHORT_ID))
                .map(String::from),
        );
        // Buildah quotes arguments as they were expanded. What a RUN step prints is its author's affair.
        if ["Error", "error", "time=", "Trying to pull"]
            .iter()
            .any(|start| line.starts_with(start))
            || line.contains("STEP ")
        {
            let line = recipe.credentials.redact(line);
            println!(
                "{}",
                secrets
                    .iter()
                    .fold(line, |line, secret| line.replace(secret, "***"))
            );
        } else if !line.starts_with("[Warning] one or more build args") {
            println!("{line}");
        }
    })?;
    let target = format!("dir:{OUTPUT}/image");
    relay(
        buildah(&["push", "--quiet", "--disable-compression", IMAGE, &target]),
        |line| println!("{line}"),
    )?;
    prune(&used)
}

fn buildah(arguments: &[&str]) -> Command {
    let mut buildah = Command::new("buildah");
    for (name, _) in std::env::vars().filter(|(name, _)| name.starts_with("SETPOINT_")) {
        buildah.env_remove(name);
    }
    buildah
        .arg(format!("--root={CACHE}/layers"))
        .args(["--runroot=/tmp/buildah", "--storage-driver=overlay"])
        // Without root there is one user, who then owns a base image's every file.
        .arg("--storage-opt=overlay.ignore_chown_errors=true")
        .args(arguments)
        .stdin(Stdio::null());
    buildah
}

/// Runs the command, and hands over each line that it prints.
fn relay(mut command: Command, mut take: impl FnMut(&str)) -> io::Result<()> {
    let (reader, writer) = io::pipe()?;
    let mut child = command.stdout(writer.try_clone()?).stderr(writer).spawn()?;
    drop(command);
    let (mut reader, mut line) = (BufReader::new(reader), Vec::new());
    while reader.by_ref().take(1 << 20).read_until(b'\n', &mut line)? > 0 {
        take(String::from_utf8_lossy(&line).trim_end());
        line.clear();
    }
    match child.wait()? {
        status if status.success() => Ok(()),
        status => Err(io::Error::other(format!("buildah ended with {status}"))),
    }
}

/// Keeps only the layers of the build that has just ended, so that the cache does not grow.
fn prune(used: &HashSet<String>) -> io::Result<()> {
    let listing = buildah(&["images", "--quiet", "--no-trunc"])
        .output()?
        .stdout;
    let listing = String::from_utf8_lossy(&listing);
    let ids = listing.lines().map(|id| id.trim_start_matches("sha256:"));
    let unused: Vec<_> = ids
        .filter(|id| id.get(..SHORT_ID).is_some_and(|id| !used.contains(id)))
        .collect();
    if !unused.is_empty() {
        // It refuses a base image that a kept layer stands on, as it should.
        buildah(&["rmi"]).args(unused).output()?;
    }
    Ok(())
}
