//! The example with a database. It runs in a network namespace of its own, whose one address is the test's.

use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::{env, fs, thread};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use super::rig::*;
use crate::harness::*;

/// The one in the example's Secret.
const ADDRESS: &str = "10.0.0.5";
/// Inside the namespace, the folder that holds the example and its packages.
const PREPARED: &str = "TEST_PREPARED_EXAMPLE";

struct Postgres {
    programs: PathBuf,
    process: Child,
}

impl Postgres {
    /// PostgreSQL refuses to run as uid 0, which is all that the test's namespace has.
    fn program(programs: &Path, name: &str) -> Command {
        let mut command = Command::new("unshare");
        command
            .args(["--map-user=65534", "--map-group=65534"])
            .arg(programs.join(name));
        command
    }

    fn start(programs: PathBuf, home: &Installation) -> Self {
        let data = home.scratch.path().join("postgres");
        let mut init = Self::program(&programs, "initdb");
        init.args(["--no-sync", "--username=postgres", "--auth=trust"])
            .arg(&data);
        Ran::from(init.output().unwrap()).succeeds();
        let rules = "host all postgres all trust\nhost all all all scram-sha-256\n";
        fs::write(data.join("pg_hba.conf"), rules).unwrap();
        let mut serve = Self::program(&programs, "postgres");
        serve.args(["-F", "-k", "", "-h", ADDRESS, "-D"]).arg(data);
        let process = serve
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let postgres = Self { programs, process };
        until("PostgreSQL answers", || {
            postgres.run("postgres", "SELECT").code == Some(0)
        });
        postgres
    }

    fn run(&self, database: &str, sql: &str) -> Ran {
        let mut psql = Command::new(self.programs.join("psql"));
        psql.args(["-XAt", "-h", ADDRESS, "-U", "postgres", "-c", sql, database]);
        psql.output().unwrap().into()
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        _ = kill_process(Pid::from_child(&self.process), Signal::QUIT);
        _ = self.process.wait();
    }
}

fn programs() -> Option<PathBuf> {
    let versions = fs::read_dir("/usr/lib/postgresql").ok()?.flatten();
    versions
        .map(|version| version.path().join("bin"))
        .find(|bin| bin.join("initdb").exists())
}

/// The namespace reaches no registry, so the packages are fetched first.
fn run_again_in_own_network() {
    let folder = tempfile::tempdir().unwrap();
    let example = format!("{}/../../examples/postgres", env!("CARGO_MANIFEST_DIR"));
    for file in [
        "package.json",
        "package-lock.json",
        "server.js",
        "service.yaml",
    ] {
        fs::copy(format!("{example}/{file}"), folder.path().join(file)).unwrap();
    }
    let mut npm = Command::new("npm");
    npm.args(["ci", "--no-audit"]).current_dir(folder.path());
    Ran::from(npm.output().unwrap()).succeeds();
    let script = format!(
        "PATH=$PATH:/usr/sbin; ip link set lo up; ip address add {ADDRESS} dev lo; exec \"$0\" --exact \"$1\""
    );
    let mut again = Command::new("unshare");
    again
        .args(["-rmn", "sh", "-ec", &script])
        .env(PREPARED, folder.path());
    again
        .arg(env::current_exe().unwrap())
        .arg(thread::current().name().unwrap());
    assert_says(
        &Ran::from(again.output().unwrap()).succeeds(),
        &["ok. 1 passed"],
    );
}

#[test]
fn the_example_uses_a_real_postgresql_once_its_address_is_allowed_and_follows_a_new_password() {
    let has_way_out = fs::File::options().write(true).open("/dev/net/tun").is_ok();
    let Some(programs) = programs().filter(|_| has_way_out) else {
        assert!(
            env::var_os("CI").is_none(),
            "PostgreSQL or /dev/net/tun is missing"
        );
        return eprintln!("skipped: it needs PostgreSQL and /dev/net/tun");
    };
    let Ok(example) = env::var(PREPARED) else {
        return run_again_in_own_network();
    };
    let mut server = Server::start();
    let postgres = Postgres::start(programs, &server.home);
    for sql in [
        "CREATE ROLE shop LOGIN PASSWORD 'change-me'",
        "CREATE DATABASE shop OWNER shop",
    ] {
        postgres.run("postgres", sql).succeeds();
    }
    let (api, service) = (server.api.clone(), "namespaces/default/services/postgres");
    server
        .home
        .run(&["apply", "-f", &format!("{example}/service.yaml")])
        .succeeds();
    api.patch(
        service,
        &json!({"spec": {"build": {"command": "test -d node_modules/pg"}}}),
    )
    .expect(200);
    let up = ["up", &example, "--name", "postgres"];
    server.home.run(&up).fails_with(&["keeps exiting", ADDRESS]);

    server.stop(Signal::TERM);
    server.flags = vec![format!("--allow-private={ADDRESS}/32")];
    server.resume();
    let site = Site::printed(&server.home, server.home.run(&up));
    assert_says(&site.text("/"), &["Visit 1,"]);

    postgres
        .run("postgres", "ALTER ROLE shop PASSWORD 'renewed'")
        .succeeds();
    let live = || api.get(service).expect(200)["status"]["liveDeploy"].clone();
    let (before, url) = (live(), format!("postgres://shop:renewed@{ADDRESS}/shop"));
    api.patch(
        "namespaces/default/secrets/database",
        &json!({"spec": {"data": {"url": url}}}),
    )
    .expect(200);
    until("the new password is rolled out", || live() != before);
    assert_says(&site.text("/"), &["Visit 2,"]);
    assert_eq!(
        postgres
            .run("shop", "SELECT count(*) FROM visits")
            .succeeds(),
        "2\n"
    );
}
