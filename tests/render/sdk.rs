//! Render's own Python SDK, unmodified.

use std::process::Command;

use super::*;

#[test]
fn the_official_sdk_drives_a_life_cycle_and_parses_each_type_as_its_class() {
    let python = concat!(env!("CARGO_TARGET_TMPDIR"), "/render/bin/python3");
    if !has(python) {
        return;
    }
    let space = Workspace::start_with(&["--sample-seconds", "1", "--allow-private", "127.0.0.0/8"]);
    let (home, api) = (&space.server.home, &space.server.api);
    let mut script = Command::new(python);
    script.args([
        "-c",
        include_str!("files/life_cycle.py"),
        &api.url,
        &api.token,
        START,
    ]);
    script.args([&space.repo.0, &home.data_dir.join("ca.pem")]);
    Ran::from(script.output().unwrap()).succeeds();
}
