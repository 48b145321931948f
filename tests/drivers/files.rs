//! The `files` capability.

use std::fs;
use std::path::PathBuf;

use serde_json::json;

use super::rig::*;
use crate::harness::*;

const NOTE: &str = "namespaces/default/notes.example.com/a";

/// A server with the kind Note, and the folder that its driver is granted.
fn start() -> (Server, PathBuf) {
    let server = Server::start();
    let folder = server.home.scratch.path().join("granted");
    fs::create_dir(&folder).unwrap();
    let (component, grant) = (
        setpoint_test_plugins::file_driver(),
        format!("files={}", folder.display()),
    );
    install(&server.api, "notes", &component, &["files"]).refused(422, &["absolute path"]);
    install(&server.api, "notes", &component, &[&grant]).expect(201);
    let mut notes = definition(
        "Note",
        json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true}),
    );
    notes["spec"]["driverRef"] = json!({"name": "notes"});
    server.api.post("definitions", &notes).expect(201);
    (server, folder)
}

#[test]
fn each_namespace_keeps_its_files_in_a_subfolder_of_its_own() {
    let (server, folder) = start();
    let (api, theirs) = (&server.api, "namespaces/other/notes.example.com/a");
    api.create_namespace("other");
    for (path, text) in [(NOTE, "ours"), (theirs, "theirs")] {
        api.put(
            path,
            &json!({"spec": {"path": "deep/er/a.txt", "text": text}}),
        )
        .expect(201);
        assert_eq!(ready(api, path)["status"]["names"], json!(["deep"]));
    }
    let file = folder.join("default/deep/er/a.txt");
    assert_eq!(fs::read_to_string(&file).unwrap(), "ours");
    fs::write(&file, "drifted").unwrap();
    until("it is repaired", || {
        fs::read_to_string(&file).unwrap() == "ours"
    });
    delete(api, NOTE);
    assert_eq!(fs::read_dir(file.parent().unwrap()).unwrap().count(), 0);
    assert_eq!(
        fs::read_to_string(folder.join("other/deep/er/a.txt")).unwrap(),
        "theirs"
    );
}

#[test]
fn no_path_or_link_leads_out_of_the_subfolder_and_a_file_has_a_limit() {
    let (server, folder) = start();
    fs::create_dir(folder.join("default")).unwrap();
    std::os::unix::fs::symlink("..", folder.join("default/up")).unwrap();
    let outside = folder.join("a.txt");
    for (path, times, reason) in [
        ("../a.txt", 1, "InvalidPath"),
        (outside.to_str().unwrap(), 1, "InvalidPath"),
        ("up/a.txt", 1, "FileError"),
        ("large.txt", 5 << 20, "FileError"),
    ] {
        let note = json!({"spec": {"path": path, "text": "x", "times": times}});
        server.api.put(NOTE, &note).expect(201);
        failure(&server.api, NOTE, reason);
        delete(&server.api, NOTE);
    }
    assert!(!outside.exists());
    assert_eq!(fs::read_dir(folder.join("default")).unwrap().count(), 1);
}
