//! What a run ran on, and against.

use std::fs;
use std::io::Write;
use std::process::Command;
use std::time::Instant;

use crate::Result;
use crate::process::{megabytes, output};
use crate::run::Run;
use crate::timing::{Samples, millis};

const SDK: &str = "crossplane-function-sdk-python";

pub fn describe(run: &Run) -> Result<Vec<(&'static str, String)>> {
    let cpus = fs::read_to_string("/proc/cpuinfo")?;
    let model = cpus
        .lines()
        .find_map(|line| line.strip_prefix("model name"));
    let model = model
        .unwrap_or(std::env::consts::ARCH)
        .trim_start_matches(['\t', ':', ' ']);
    let load = fs::read_to_string("/proc/loadavg")?;
    let kernel = fs::read_to_string("/proc/sys/kernel/osrelease")?;
    let mut facts = vec![
        ("Date", jiff::Timestamp::now().strftime("%F").to_string()),
        (
            "Processor",
            format!("{model}, {} cores", std::thread::available_parallelism()?),
        ),
        (
            "Memory",
            format!("{:.0} GB", megabytes("/proc/meminfo", "MemTotal:")? / 1e3),
        ),
        (
            "Linux",
            kernel.split('-').next().unwrap_or_default().trim().into(),
        ),
        ("Disk", fsync_latency(run)?),
        (
            "Load average before the run",
            load.split(' ').next().unwrap_or_default().into(),
        ),
        (
            "Setpoint",
            version(Command::new(&run.binary).arg("--version"))?,
        ),
    ];
    if let Some(peers) = &run.peers {
        for (name, program, argument) in [
            ("Kubernetes", "conda/bin/kube-apiserver", "--version"),
            ("etcd", "conda/bin/etcd", "--version"),
            ("OPA", "conda/bin/opa", "version"),
            ("Python", "python/bin/python", "--version"),
        ] {
            facts.push((
                name,
                version(Command::new(peers.join(program)).arg(argument))?,
            ));
        }
        let installed = fs::read_to_string(peers.join("python/installed"))?;
        let sdk = installed
            .lines()
            .find_map(|line| line.strip_prefix(SDK)?.strip_prefix("=="));
        facts.push((SDK, sdk.ok_or("the SDK's version is not pinned")?.into()));
    }
    if run.quick {
        facts.push(("Sizes", "--quick: these figures mean nothing".into()));
    }
    Ok(facts)
}

/// The last word of its first line.
fn version(command: &mut Command) -> Result<String> {
    let text = String::from_utf8(output(command)?)?;
    let word = text
        .lines()
        .next()
        .and_then(|line| line.split(' ').next_back());
    Ok(word
        .ok_or_else(|| format!("{command:?} printed nothing"))?
        .into())
}

fn fsync_latency(run: &Run) -> Result<String> {
    let folder = run.folder()?;
    let mut file = fs::File::create(folder.path().join("log"))?;
    let mut samples = Samples::default();
    for _ in 0..run.size(500, 10) {
        let started = Instant::now();
        file.write_all(&[1; 4096])?;
        file.sync_data()?;
        samples.push(started.elapsed());
    }
    let [p50, p99] = [50, 99].map(|percent| millis(samples.percentile(percent)));
    Ok(format!(
        "a 4 KB append and fdatasync takes {p50:.2} ms (p99 {p99:.2} ms)"
    ))
}
