//! Persistent disks.

use std::fs;

use rustix::process::Signal;
use serde_json::{Value, json};

use super::jobs::{deploy, live, tiny};
use super::rig::*;
use crate::harness::*;

const DISK: &str = "namespaces/default/disks/data";

/// It notes its start and its slow end on the disk, which it serves.
const APP: &str = "trap 'sleep 0.3; echo stop $V >> /var/data/log; exit' TERM; \
                   case $V in bad) exit 1;; esac; echo start $V >> /var/data/log; \
                   busybox httpd -f -p $PORT -h /var/data & wait";

fn with_disk(size: &str) -> Value {
    json!({"disk": {"name": "data", "mountPath": "/var/data", "size": size}, "start": {"command": APP}})
}

fn exec(home: &Installation, script: &str) -> Ran {
    home.run(&["exec", "shop", "--", "sh", "-c", script])
}

#[track_caller]
fn await_page(site: &Site, path: &str, text: &str) {
    until(&format!("{path} is {text:?}"), || {
        // Just after a restart the gateway has no certificate for the name.
        let answer = site.client.get(format!("{}{path}", site.url)).send();
        answer.is_ok_and(|answer| answer.text().is_ok_and(|page| page == text))
    });
}

#[test]
fn a_disk_has_one_instance_at_a_time_and_outlives_deploys_reboots_and_its_service() {
    let mut server = Server::start();
    let mut fields = with_disk("10Mi");
    fields["build"] = json!({"command": "test ! -e /var/data"});
    fields["preDeploy"] = json!({"command": "test ! -e /var/data"});
    let service = deploy(&server, fields);
    let (api, home) = (&server.api.clone(), &server.home);
    let site = Site::at(home, service["status"]["url"].as_str().unwrap());
    (home.run(&["job", "run", "shop", "--", "test ! -e /var/data"])).succeeds();

    live(change(api, json!({"env": {"V": "two"}})));
    home.run(&["rollback", "service", "shop"]).succeeds();
    let mut log = "start one\nstop one\nstart two\nstop two\nstart one\n".to_owned();
    assert_eq!(site.text("/log"), log);
    let failed = change(api, json!({"env": {"V": "bad"}}));
    assert_eq!(condition(&failed, "Stalled")["reason"], "Crashed");
    log += "stop one\nstart one\n";
    await_page(&site, "/log", &log);

    for (spec, words) in [
        (json!({"replicas": 2}), "one instance"),
        (json!({"disk": {"mountPath": "data"}}), "absolute"),
        (json!({"disk": {"mountPath": "/etc/x"}}), "system"),
        (json!({"disk": {"mountPath": "/var/../usr"}}), "each part"),
        (json!({"disk": {"mountPath": "/app"}}), "hide"),
        (json!({"disk": {"size": 10}}), "at least 1Mi"),
    ] {
        api.patch(SHOP, &json!({"spec": spec}))
            .refused(403, &[words]);
    }
    let heir = "namespaces/default/services/heir?wait=Ready&timeout=100s";
    let start = json!({"command": "exec busybox httpd -f -p $PORT"});
    let mount = json!({"disk": {"name": "data", "mountPath": "/app/files"}, "start": start});
    let inheriting = tiny(home, mount);
    api.put(heir, &inheriting)
        .refused(403, &["the Service shop uses"]);
    api.delete(DISK).refused(403, &["the Service shop uses"]);
    (api.patch(DISK, &json!({"spec": {"size": "5Mi"}}))).refused(403, &["cannot shrink"]);
    exec(
        home,
        "cd /var/data; mkdir a; echo kept > a/b; ln -s a/b link",
    )
    .succeeds();

    server.stop(Signal::TERM);
    server.home.run(&["down"]).succeeds();
    server.resume();
    log += "stop one\nstart one\n";
    await_page(&site, "/log", &log);

    let archive = server.home.scratch.path().join("backup.tar.gz");
    let archive = archive.to_str().unwrap();
    server.home.run(&["backup", archive]).succeeds();
    exec(&server.home, "rm -r /var/data/a").succeeds();
    server.stop(Signal::TERM);
    server.home.run(&["down"]).succeeds();
    server.home.run(&["restore", archive, "--force"]).succeeds();
    server.resume();
    let (api, home) = (&server.api, &server.home);
    log += "start one\n";
    await_page(&site, "/log", &log);
    assert_eq!(site.text("/link"), "kept\n");

    home.run(&["delete", "service", "shop"]).succeeds();
    let service = live(api.put(heir, &inheriting).expect(201));
    let site = Site::at(home, service["status"]["url"].as_str().unwrap());
    assert_eq!(site.text("/files/a/b"), "kept\n");
    home.run(&["delete", "service", "heir"]).succeeds();
    home.run(&["delete", "disk", "data"]).succeeds();
    let left = fs::read_dir(home.data_dir.join("machine/disks")).unwrap();
    assert_eq!(left.count(), 0);
}

#[test]
fn a_writer_past_its_disks_size_is_stopped_and_told_and_can_make_room_or_grow() {
    let server = Server::start();
    let (api, home) = (&server.api, &server.home);
    deploy(&server, with_disk("4Mi"));
    let used = || api.get(DISK).expect(200)["status"]["usedBytes"].as_u64();
    exec(home, "head -c 2097152 /dev/zero > /var/data/half").succeeds();
    until("its use is shown", || used() >= Some(2 << 20));
    assert_says(&home.run(&["get", "disks"]).succeeds(), &["4Mi", "2.0Mi"]);

    // It gives up by itself at 200 MiB, so that a broken guard cannot fill this machine.
    let flood =
        "for i in $(seq 200); do head -c 1048576 /dev/zero >> /var/data/flood; sleep 0.1; done";
    let can_write = || exec(home, "echo x >> /var/data/probe").code == Some(0);
    let fill = || {
        assert_ne!(exec(home, flood).code, Some(0), "it was not stopped");
        await_condition(api, SHOP, "DiskSpace", "False");
        until("it is back, and can read", || {
            exec(home, "cat /var/data/log").code == Some(0)
        });
        assert!(!can_write());
    };
    fill();
    let disk = api.get(DISK).expect(200);
    assert_eq!(condition(&disk, "Ready")["reason"], "Full");
    let log = api.get(&format!("{SHOP}/logs")).text;
    assert_says(&log, &["the disk data is full, past its size of 4 MiB"]);
    exec(home, "rm /var/data/flood");
    until("deleting has made room", can_write);

    fill();
    let grown = change(api, json!({"disk": {"size": "1Gi"}}));
    assert_eq!(grown["status"]["latestDeploy"], "shop-1");
    until("growing has made room", can_write);
    assert_eq!(api.get(DISK).expect(200)["spec"]["size"], "1Gi");
    exec(home, "test -s /var/data/flood").succeeds();
    until("the Service no longer says that it is full", || {
        condition(&api.get(SHOP).expect(200), "DiskSpace").is_null()
    });
}

#[test]
fn an_image_has_its_disk_its_jobs_and_exec_as_its_own_user() {
    if !has("buildah") {
        return;
    }
    let server = Server::start();
    let (api, home) = (&server.api, &server.home);
    home.file("tiny/Dockerfile", include_str!("disk.Dockerfile"));
    let busybox = home.scratch.path().join("tiny/busybox");
    fs::copy("/usr/bin/busybox", busybox).unwrap();
    let mut fields = with_disk("10Mi");
    fields["build"] = json!({"command": null, "dockerfile": "Dockerfile"});
    fields["start"] = Value::Null;
    let service = deploy(&server, fields);
    let site = Site::at(home, service["status"]["url"].as_str().unwrap());

    exec(home, "echo $FROM_IMAGE $V $PWD > /var/data/note").succeeds();
    home.run(&["restart", "shop"]).succeeds();
    assert_eq!(site.text("/note"), "yes one /bin\n");
    let ran = home.run(&["exec", "-t", "shop", "--", "test", "-t", "0"]);
    ran.succeeds();
    let script = "test ! -e /var/data && echo $FROM_IMAGE $V $PWD";
    let ran = home.run(&["job", "run", "shop", "--", script]);
    assert_eq!(ran.succeeds(), "yes one /bin\n");

    change(api, json!({"suspended": true}));
    live(change(api, json!({"suspended": false})));
    assert_eq!(site.text("/note"), "yes one /bin\n");
}
