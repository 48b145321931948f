//! Caddy and nginx, and the load that wrk puts on them and on the gateway.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use rustix::process::{Pid, Signal, kill_process_group};

use crate::Result;
use crate::http::Endpoint;
use crate::process::{Process, free_ports, output};
use crate::run::Run;
use crate::timing::retry;

pub const LARGE_BYTES: usize = 1 << 20;

pub struct Proxy {
    /// Where it passes requests to the upstream.
    pub proxy: u16,
    /// Where it serves the files.
    pub files: u16,
    process: Process,
    _folder: tempfile::TempDir,
}

impl Proxy {
    pub async fn start(run: &Run, peers: &Path, name: &str, upstream: u16) -> Result<Self> {
        let (folder, [proxy, files]) = (run.folder()?, free_ports()?);
        let path = folder.path();
        // When root starts nginx, its workers are another user.
        fs::set_permissions(path, fs::Permissions::from_mode(0o755))?;
        write_files(&path.join("files"))?;
        let own = rcgen::generate_simple_self_signed(["127.0.0.1".into(), "localhost".into()])?;
        fs::write(path.join("cert.pem"), own.cert.pem())?;
        fs::write(path.join("key.pem"), own.signing_key.serialize_pem())?;
        let (program, file, arguments) = match name {
            "Caddy" => (peers.join("caddy/bin/caddy"), "Caddyfile", "run"),
            _ => (
                "/usr/sbin/nginx".into(),
                "nginx.conf",
                "-p . -e stderr -c nginx.conf",
            ),
        };
        let config = fs::read_to_string(Path::new("bench/peers").join(file))?
            .replace("$UPSTREAM", &upstream.to_string())
            .replace("$PROXY", &proxy.to_string())
            .replace("$FILES", &files.to_string());
        fs::write(path.join(file), config)?;
        let mut command = Command::new(program);
        command.current_dir(path).env("HOME", path);
        let mut started = Self {
            proxy,
            files,
            process: Process::start(command.args(arguments.split(' ')), path.join("log"))?,
            _folder: folder,
        };
        for port in [proxy, files] {
            let mut endpoint = Endpoint::tls(port, own.cert.pem().as_bytes())?;
            endpoint.host = "localhost".into();
            let serves = retry(name, async || check_large(&endpoint).await);
            started.process.during(serves).await?;
        }
        Ok(started)
    }
}

impl Drop for Proxy {
    /// nginx's workers would outlive a master that is killed.
    fn drop(&mut self) {
        if let Some(group) = Pid::from_raw(self.process.pid().cast_signed()) {
            _ = kill_process_group(group, Signal::KILL);
        }
    }
}

pub fn write_files(folder: &Path) -> Result {
    fs::create_dir_all(folder)?;
    let mut large = vec![0; LARGE_BYTES];
    fastrand::Rng::with_seed(1).fill(&mut large);
    fs::write(folder.join("large"), large)?;
    Ok(fs::write(folder.join("index.html"), [b'.'; 1024])?)
}

pub async fn check_large(site: &Endpoint) -> Result {
    let mut connection = site.connect().await?;
    match connection.call("GET", "/large", b"", 200).await?.len() {
        LARGE_BYTES => Ok(()),
        length => Err(format!("{} answers {length} bytes", site.host).into()),
    }
}

/// Requests a second, the median of some runs, every answer of which must be good. `more` follows the URL.
pub fn wrk(run: &Run, port: u16, path: &str, more: &[&str]) -> Result<f64> {
    let once = || -> Result<f64> {
        let mut command = Command::new("wrk");
        command
            .args(["--threads=1", "--timeout=30s"])
            .arg(run.size("--connections=64", "--connections=4"))
            .arg(run.size("--duration=3s", "--duration=1s"))
            .arg(format!("https://localhost:{port}{path}"));
        let said = String::from_utf8(output(command.args(more))?)?;
        let rate = said.lines().find_map(|it| it.strip_prefix("Requests/sec:"));
        match rate {
            Some(rate) if !said.contains("Non-2xx") && !said.contains("Socket errors") => {
                Ok(rate.trim().parse()?)
            }
            _ => Err(format!("{command:?} saw failures:\n{said}").into()),
        }
    };
    let rates = (0..run.size(3, 1)).map(|_| once());
    let mut rates = rates.collect::<Result<Vec<_>>>()?;
    rates.sort_by(f64::total_cmp);
    Ok(rates[rates.len() / 2])
}
