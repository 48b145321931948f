//! Compiles what a first deploy needs ahead of time, in a process that takes the compiler's memory with it.

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::Stdio;

use setpoint_builtin::{COMPONENTS, Component};
use setpoint_model::Digest;
use setpoint_sandbox::Sandbox;

use crate::Error;

const PACKAGE: &str = "paas-";

fn missing(sandbox: &Sandbox) -> impl Iterator<Item = &'static Component> {
    let needed = COMPONENTS
        .iter()
        .filter(|built| built.name.starts_with(PACKAGE));
    needed.filter(|built| !sandbox.is_compiled(digest_of(built)))
}

pub fn digest_of(built: &Component) -> Digest {
    let digest = format!("sha256:{}", built.sha256).parse();
    digest.expect("the build hashed it")
}

/// A deploy that comes first waits on the cache's lock, so nothing is compiled twice.
pub fn start_if_cold(sandbox: &Sandbox, cache: &Path) -> impl Future<Output = ()> + use<> {
    let (is_cold, cache) = (missing(sandbox).next().is_some(), cache.to_owned());
    let compile = async move {
        let mut child = tokio::process::Command::new(std::env::current_exe()?)
            .arg("precompile")
            .arg(cache)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .spawn()?;
        let _lifeline = child.stdin.take();
        child.wait().await
    };
    async move {
        if is_cold && let Err(error) = compile.await {
            tracing::warn!("cannot compile the built-in plugins ahead of their first use: {error}");
        }
    }
}

/// The child's side. It ends with the server, however that ends.
pub fn precompile(cache: PathBuf) -> Result<(), Error> {
    std::thread::spawn(|| {
        _ = io::stdin().read(&mut [0]);
        std::process::exit(0);
    });
    let sandbox = &Sandbox::new(cache, Vec::new())?;
    std::thread::scope(|scope| {
        for built in missing(sandbox) {
            // Its first use meets the same fault, and reports it.
            scope.spawn(move || _ = sandbox.precompile(built.bytes));
        }
    });
    Ok(())
}
