//! `up`, `down` and `doctor`.

use std::fs;
use std::net::{TcpListener, TcpStream};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use serde_json::json;

use super::processes::{apps, processes};
use super::rig::*;
use crate::harness::*;

fn listing(folder: &Path) -> String {
    let mut find = Command::new("find");
    Ran::from(
        find.arg(folder)
            .args(["-printf", "%p %s %T@\n"])
            .output()
            .unwrap(),
    )
    .succeeds()
}

#[test]
fn a_snapshot_is_the_folder_as_it_is_and_leaves_its_repository_alone() {
    let home = Installation::new();
    let site = page(&home, "mono/My Site", "committed");
    home.file("mono/.gitignore", "*.log\n");
    home.file("mono/outside.txt", "outside");
    home.file("mono/My Site/deleted.txt", "deleted");
    let repository = Repository::init(home.scratch.path().join("mono"), "main");
    fs::remove_file(Path::new(&site).join("deleted.txt")).unwrap();
    page(&home, "mono/My Site", "uncommitted");
    Repository::init(page(&home, "mono/My Site/nested", "nested"), "main");
    for name in ["new \"é\".txt", "debug.log", ".env"] {
        home.file(&format!("mono/My Site/{name}"), "untracked\r\n");
    }
    let hostile = home.file(
        "gitconfig",
        "[commit]\ngpgSign = true\n[core]\nautocrlf = true\n[push]\ngpgSign = true\n",
    );
    let before = listing(&repository.0);

    let mut up = home.command(&["up", "."]);
    up.current_dir(&site)
        .env("GIT_DIR", "/nowhere")
        .env("GIT_CONFIG_GLOBAL", hostile);
    let site = Site::printed(&home, up.output().unwrap().into());
    assert_says(&site.url, &["https://my-site.default."]);
    assert_eq!(site.text("/"), "uncommitted");
    assert_eq!(site.text("/new%20%22%C3%A9%22.txt"), "untracked\r\n");
    assert_eq!(site.text("/nested/"), "nested");
    for absent in ["/debug.log", "/.env", "/outside.txt", "/deleted.txt"] {
        assert_eq!(site.get(absent).status, 404, "{absent}");
    }
    assert_eq!(listing(&repository.0), before);
}

#[test]
fn the_same_content_deploys_again_only_after_a_failure_or_a_rollback() {
    let home = Installation::new();
    let folder = page(&home, "shop", "one");
    up(&home, &folder);
    up(&home, &folder);
    let api = home.admin();
    assert_eq!(deploy_count(&api), 1);

    let site = up(&home, &page(&home, "shop", "two"));
    home.run(&["rollback", "service", "shop"]).succeeds();
    assert_eq!(site.text("/"), "one");
    assert_eq!(up(&home, &folder).text("/"), "two");
    assert_eq!(deploy_count(&api), 4);

    change(
        &api,
        json!({"build": {"command": "echo no compiler; exit 7"}}),
    );
    home.run(&["up", &folder])
        .fails_with(&["no compiler", "the build failed", "still serves"]);
    assert_eq!(deploy_count(&api), 6);
}

#[test]
fn a_git_url_sets_the_source_and_keeps_the_rest_of_the_spec() {
    let home = Installation::new();
    let work = Repository::init(app(&home, "work", "one"), "trunk");
    work.git(&["clone", "--bare", ".", "../shop.git"])
        .succeeds();
    let bare = home.scratch.path().join("shop.git");
    let bare = bare.to_str().unwrap();
    assert_eq!(up(&home, bare).text("/"), "one");
    let api = home.admin();
    change(&api, json!({"env": {"KEPT": "yes"}}));
    up(&home, bare);
    assert_eq!(deploy_count(&api), 2);

    app(&home, "work", "two");
    work.commit();
    work.git(&["push", bare, "trunk"]).succeeds();
    assert_eq!(up(&home, bare).text("/"), "two");

    let other = format!("file://{}", work.0.display());
    let site = Site::printed(&home, home.run(&["up", &other, "--name", "shop"]));
    assert_eq!(site.get("/env").expect(200)["KEPT"], "yes");
    assert_eq!(
        api.get(SHOP).expect(200)["spec"]["source"]["git"]["url"],
        other
    );
}

#[test]
fn a_tenant_deploys_to_a_named_server_over_tls() {
    let server = Server::start_in(Installation::new(), &["--tls"]);
    server.api.create_namespace("team");
    let laptop = Installation::new();
    let up = |args: &[&str]| -> Ran {
        let mut up = laptop.command(&["up", &page(&laptop, "shop", "one"), "-n", "team"]);
        up.env("SETPOINT_URL", &server.api.url)
            .env(
                "SETPOINT_TOKEN",
                server.api.tenant("team", "developer").token,
            )
            .env("SETPOINT_CA_FILE", server.home.data_dir.join("ca.pem"));
        up.args(args).output().unwrap().into()
    };
    assert_eq!(Site::printed(&server.home, up(&[])).text("/"), "one");
    up(&["--domain", "example.com"]).fails_with(&["--domain", "SETPOINT_URL"]);
    assert!(!laptop.data_dir.exists());
}

#[test]
fn each_mistake_gets_an_error_that_names_its_cause() {
    let home = Installation::new();
    let folder = page(&home, "shop", "one");
    home.run(&["up", "no-such-folder"])
        .fails_with(&["no-such-folder"]);
    for (port, flag) in [(home.api_port, "--listen"), (home.https_port, "--https")] {
        let _taken = TcpListener::bind(("127.0.0.1", port)).unwrap();
        home.run(&["up", &folder])
            .fails_with(&[&port.to_string(), "already in use", flag]);
    }
    let site = up(&home, &folder);
    home.run(&["serve"])
        .fails_with(&["another server", "setpoint down"]);
    home.run(&["up", "--domain", "example.com"])
        .fails_with(&["--domain localhost", "setpoint down"]);
    let wrong = format!("file://{folder}/absent.git");
    home.run(&["up", &wrong])
        .fails_with(&["no such repository", &wrong]);
    home.run(&["up", "git@example.com:a.git"])
        .fails_with(&["SSH"]);
    home.file("notes/notes.txt", "no app");
    home.run(&["up", &folder.replace("shop", "notes")])
        .fails_with(&["start.command"]);
    assert_eq!(site.text("/"), "one");
}

#[test]
fn down_leaves_nothing_behind_and_up_brings_everything_back() {
    let home = Installation::new();
    home.run(&["down"]).succeeds();
    let shop = up(&home, &app(&home, "shop", "one"));
    let docs = up(&home, &page(&home, "docs", "read me"));
    // What serves comes back even when the latest Deploy has failed.
    change(&home.admin(), json!({"build": {"command": "false"}}));
    let before = processes(&home);
    assert_eq!(apps(&home).len(), 1);

    home.run(&["down"]).succeeds();
    let left: Vec<_> = before
        .iter()
        .filter(|process| process.is_running())
        .collect();
    assert!(left.is_empty() && processes(&home).is_empty(), "{left:?}");
    let mounts = fs::read_to_string("/proc/self/mountinfo").unwrap();
    assert!(!mounts.contains(home.data_dir.to_str().unwrap()));
    for port in [home.api_port, home.http_port, home.https_port] {
        assert!(TcpStream::connect(("127.0.0.1", port)).is_err());
    }
    home.run(&["down"]).succeeds();

    assert_says(&home.run(&["up"]).succeeds(), &[&shop.url, &docs.url]);
    assert_eq!(
        (shop.text("/"), docs.text("/")),
        ("one".into(), "read me".into())
    );
    assert_eq!(deploy_count(&home.admin()), 3);

    home.run(&["down"]).succeeds();
    assert_eq!(
        up(&home, &page(&home, "docs", "read me")).text("/"),
        "read me"
    );
}

#[test]
fn doctor_names_what_is_missing_and_its_fix() {
    let home = Installation::new();
    assert_says(
        &home.run(&["doctor"]).succeeds(),
        &["git", "runc", "namespaces"],
    );
    let broken = home.file("bin/runc", "");
    fs::set_permissions(&broken, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    let mut doctor = home.command(&["doctor"]);
    let ran = Ran::from(
        doctor
            .env("PATH", Path::new(&broken).parent().unwrap())
            .output()
            .unwrap(),
    );
    assert_says(&ran.stdout, &["MISSING", "install -y runc"]);
    ran.fails_with(&["runc"]);
}

#[test]
fn an_unprivileged_user_can_do_it_all() {
    if !rustix::process::geteuid().is_root() {
        return eprintln!("skipped: every other test already runs without root");
    }
    const USER: u32 = 65_000;
    let home = Installation::new();
    let (scratch, folder) = (home.scratch.path(), app(&home, "shop", "one"));
    // The build's own folder may be closed to other users.
    let program = scratch.join("setpoint");
    Ran::from(
        Command::new("cp")
            .arg(env!("CARGO_BIN_EXE_setpoint"))
            .arg(&program)
            .output()
            .unwrap(),
    )
    .succeeds();
    let owner = format!("{USER}:{USER}");
    Ran::from(
        Command::new("chown")
            .args(["-R", &owner])
            .arg(scratch)
            .output()
            .unwrap(),
    )
    .succeeds();
    let run = |args: &[&str]| -> Ran {
        let usual = home.command(&[]);
        let mut command = Command::new(&program);
        command.env_clear().envs(
            usual
                .get_envs()
                .filter_map(|(name, value)| Some((name, value?))),
        );
        command
            .env("HOME", scratch)
            .env_remove("XDG_CACHE_HOME")
            .env("PATH", "/usr/local/bin:/usr/bin:/bin");
        command
            .args(args)
            .current_dir(scratch)
            .uid(USER)
            .gid(USER)
            .output()
            .unwrap()
            .into()
    };
    let site = Site::printed(&home, run(&["up", &folder]));
    assert_eq!(site.text("/"), "one");
    assert_eq!(
        site.text(&format!("/exists?path={}", home.data_dir.display())),
        "false"
    );
    run(&["down"]).succeeds();
    assert!(processes(&home).is_empty());
}

#[test]
fn several_at_once_start_one_server_and_make_one_deploy() {
    let home = Installation::new();
    let folder = page(&home, "shop", "one");
    std::thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| assert_eq!(up(&home, &folder).text("/"), "one"));
        }
    });
    assert_eq!(deploy_count(&home.admin()), 1);
}

#[test]
fn a_cold_cache_is_filled_before_anything_is_deployed() {
    let home = Installation::new();
    let mut up = home.command(&["up"]);
    Ran::from(
        up.env("XDG_CACHE_HOME", home.scratch.path())
            .output()
            .unwrap(),
    )
    .succeeds();
    until("the function, driver and policy are compiled", || {
        let files = fs::read_dir(home.scratch.path().join("setpoint"))
            .into_iter()
            .flatten()
            .flatten();
        files
            .filter(|file| file.path().extension().is_some_and(|end| end == "cwasm"))
            .count()
            >= 3
    });
}
