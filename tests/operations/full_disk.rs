use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

use rustix::mount::{MountFlags, mount};
use rustix::process::Signal;
use serde_json::json;
use tempfile::TempDir;

use crate::harness::*;

/// Set when the test runs again in namespaces of its own, where it may mount.
const MOUNT_POINT: &str = "FULL_DISK_MOUNT_POINT";

#[test]
fn a_full_disk_refuses_writes_loses_nothing_and_recovers_without_a_restart() {
    if let Some(disk) = std::env::var_os(MOUNT_POINT) {
        return on_a_small_disk(disk.as_ref());
    }
    let disk = TempDir::new().unwrap();
    let ran = Command::new("unshare")
        .args(["--user", "--map-root-user", "--mount"])
        .arg(std::env::current_exe().unwrap())
        .args(["--exact", std::thread::current().name().unwrap()])
        .env(MOUNT_POINT, disk.path())
        .output();
    assert!(Ran::from(ran.unwrap()).succeeds().contains("1 passed"));
}

fn fill(ballast: &Path) {
    let mut file = File::options()
        .create(true)
        .append(true)
        .open(ballast)
        .unwrap();
    let error = std::io::copy(&mut std::io::repeat(1), &mut file).unwrap_err();
    assert_eq!(error.kind(), std::io::ErrorKind::StorageFull);
}

/// Writes until one is refused, and keeps the names of those that were not.
fn write_until_full(api: &Api, stored: &mut Vec<String>) {
    loop {
        let name = format!("w{:05}", stored.len());
        let answer = api.post(WIDGETS, &widget(&name, json!({"note": "x".repeat(20_000)})));
        if answer.status != 201 {
            answer.refused(507, &["disk", "full", "free some space"]);
            api.get(&format!("{WIDGETS}/{name}")).expect(404);
            return;
        }
        stored.push(name);
    }
}

fn on_a_small_disk(disk: &Path) {
    mount("tmpfs", disk, "tmpfs", MountFlags::empty(), c"size=48m").unwrap();
    let mut home = Installation::new();
    home.scratch = TempDir::new_in(disk).unwrap();
    home.data_dir = home.scratch.path().join("data");
    let mut server = Server::start_in(home, &["--no-isolation"]);
    let (ballast, log) = (
        disk.join("ballast"),
        server.home.scratch.path().join("serve.log"),
    );
    server.api.define_widgets();

    let mut stored = Vec::new();
    for room in [0, 300_000, 6_000_000] {
        fill(&ballast);
        let file = File::options().write(true).open(&ballast).unwrap();
        file.set_len(file.metadata().unwrap().len() - room).unwrap();
        drop(file);
        let api = &server.api;
        for _ in 0..3 {
            write_until_full(api, &mut stored);
        }
        assert_eq!(names(&api.get(WIDGETS).expect(200)), stored);
        api.get("events").expect(200);
        assert!(api.get("/metrics").text.contains(r#"result="full""#));

        fs::remove_file(&ballast).unwrap();
        let name = format!("w{:05}", stored.len());
        api.post(WIDGETS, &widget(&name, json!({}))).expect(201);
        stored.push(name);
    }
    server.crash_and_restart();
    assert_eq!(names(&server.api.get(WIDGETS).expect(200)), stored);

    // The line that says it is stopping has no room in the log.
    fill(&ballast);
    write_until_full(&server.api, &mut stored);
    fill(&ballast);
    fill(&log);
    assert_eq!(server.stop(Signal::TERM).code(), Some(0));
    fill(&ballast);
    let refused = server.home.run(&["serve", "--no-isolation"]);
    assert_eq!(refused.code, Some(1), "{refused:?}");
    assert!(refused.stderr.contains("space"), "{refused:?}");

    fs::remove_file(&ballast).unwrap();
    fs::write(&log, "").unwrap();
    server.resume();
    assert_eq!(names(&server.api.get(WIDGETS).expect(200)), stored);
}
