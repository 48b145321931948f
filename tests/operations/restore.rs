//! What a restore refuses.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use flate2::{Compression, write::GzEncoder};
use reqwest::Method;
use rustix::process::Signal;
use tar::EntryType::{self, Directory, Link, Regular, Symlink};

use super::backup::{back_up, take_down};
use super::{SERVICE, deploy, put_widget, site};
use crate::harness::*;

/// The folder's own entries, with the content of those that are files.
fn snapshot(folder: &Path) -> BTreeMap<PathBuf, Option<Vec<u8>>> {
    let paths = fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    paths
        .map(|path| (path.clone(), fs::read(path).ok()))
        .collect()
}

/// Each entry is a name, a kind, and its content or its link's target.
fn archive(entries: &[(&str, EntryType, &str)]) -> Vec<u8> {
    let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::fast()));
    for (name, kind, text) in entries {
        let mut header = tar::Header::new_gnu();
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.set_entry_type(*kind);
        header.set_mode(0o700);
        let content = if *kind == Regular { text } else { "" };
        if matches!(kind, Symlink | Link) {
            header.set_link_name(text).unwrap();
        }
        header.set_size(content.len() as u64);
        header.set_cksum();
        archive.append(&header, content.as_bytes()).unwrap();
    }
    archive.into_inner().unwrap().finish().unwrap()
}

#[test]
fn a_restore_waits_for_down_and_for_force_and_then_moves_the_old_data_aside() {
    let mut server = Server::start();
    server.api.define_widgets();
    let file = back_up(&server.home);
    put_widget(&server.api, "later");
    deploy(
        server.api.request(Method::PUT, SERVICE),
        &site(&server.home),
    );
    let forced = ["restore", &file, "--force"];
    server
        .home
        .run(&forced)
        .fails_with(&["already running", "setpoint down"]);
    server.stop(Signal::KILL);
    server
        .home
        .run(&forced)
        .fails_with(&["workloads still run", "setpoint down"]);
    server.home.run(&["down"]).succeeds();
    server
        .home
        .run(&["restore", &file])
        .fails_with(&["--force"]);

    let said = server.home.run(&forced).succeeds();
    let aside = said
        .lines()
        .find_map(|line| line.strip_prefix("What was there is now in "));
    let mut old = Installation::new();
    old.data_dir = aside.unwrap().trim_end_matches('.').into();
    let list = Server::start_in(old, &[]).api.get(WIDGETS).expect(200);
    assert_eq!(names(&list), ["later"]);
    server.resume();
    assert!(names(&server.api.get(WIDGETS).expect(200)).is_empty());
}

#[test]
fn a_damaged_truncated_or_foreign_archive_changes_nothing() {
    let mut server = Server::start();
    let good = fs::read(back_up(&server.home)).unwrap();
    take_down(&mut server);
    let home = &server.home;
    let outside = home.scratch.path().join("outside");
    fs::create_dir(&outside).unwrap();
    let (target, absolute) = (
        outside.to_str().unwrap(),
        format!("{}/x", outside.display()),
    );

    let flipped = |at: usize| {
        let mut bytes = good.clone();
        bytes[at] ^= 1;
        bytes
    };
    let manifest = r#"{"format": 1, "version": "0.1.0", "time": "2027-01-01T00:00:00Z"}"#;
    let ours = |entries: &[(&str, EntryType, &str)]| {
        let start = [
            ("setpoint-backup.json", Regular, manifest),
            ("blobs", Directory, ""),
            ("machine/checkouts", Directory, ""),
            ("machine/checkouts/a", Directory, ""),
            ("machine/checkouts/a/files", Directory, ""),
            ("machine/checkouts/a/files/link", Symlink, target),
        ];
        archive(&[&start, entries].concat())
    };
    let newer = manifest.replace(": 1", ": 2");
    let stray = "no such entry";
    let before = snapshot(&home.data_dir);
    for (bytes, why) in [
        (Vec::new(), "not a Setpoint backup"),
        (
            archive(&[("notes", Regular, "mine")]),
            "not a Setpoint backup",
        ),
        (
            archive(&[("setpoint-backup.json", Regular, &newer)]),
            "that version",
        ),
        (good[..good.len() / 2].into(), ""),
        (good[..good.len() - 1].into(), ""),
        (flipped(good.len() / 2), ""),
        (flipped(good.len() - 6), "checksum"),
        (ours(&[]), "no database"),
        (
            ours(&[("store.db", Regular, &"text".repeat(500))]),
            "not a database",
        ),
        (ours(&[("blobs/../../../outside/x", Regular, "x")]), stray),
        (ours(&[(&absolute, Regular, "x")]), stray),
        (
            ours(&[("machine/checkouts/a/files/link/x", Regular, "x")]),
            stray,
        ),
        (
            ours(&[("machine/checkouts/a/files/link", Directory, "")]),
            stray,
        ),
        (ours(&[("repos", Symlink, target)]), stray),
        (ours(&[("blobs/x", Link, "../../master.key")]), stray),
        (ours(&[("server.json", Regular, "{}")]), stray),
    ] {
        let file = home.file("bad.tar.gz", bytes);
        home.run(&["restore", "--force", &file])
            .fails_with(&["nothing was changed", why]);
        assert!(snapshot(&home.data_dir) == before, "{why}");
        assert!(snapshot(&outside).is_empty());
    }
}
