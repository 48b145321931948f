//! The official clients and the conformance suite, which `scripts/setup test` installs.

use std::path::{Path, PathBuf};
use std::process::Command;

use super::*;

/// Runs a program of `files` against a server, and counts the parts that it says passed.
fn passes(interpreter: &Path, installed: PathBuf, program: &str, parts: usize) {
    if !installed.exists() {
        let missing = format!("{} is missing: run scripts/setup test", installed.display());
        assert!(std::env::var_os("CI").is_none(), "{missing}");
        return println!("skipped, since {missing}");
    }
    let server = serve();
    let mut command = Command::new(interpreter);
    command
        .current_dir(files())
        .args([program, env!("CARGO_BIN_EXE_setpoint")])
        .envs([
            ("SETPOINT_URL", &server.api.url),
            ("SETPOINT_TOKEN", &server.api.token),
        ]);
    let printed = Ran::from(command.output().unwrap()).succeeds();
    assert_eq!(printed.matches(" passed").count(), parts, "{printed}");
}

fn files() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/agents/files")
}

fn passes_in_node(program: &str, parts: usize) {
    passes(
        Path::new("node"),
        files().join("node_modules"),
        program,
        parts,
    );
}

#[test]
fn the_python_client_works_in_both_eras_over_http_and_stdio() {
    let bin = Path::new(env!("CARGO_TARGET_TMPDIR")).join("python/bin");
    passes(&bin.join("python3"), bin.join("mcp"), "client.py", 4);
}

#[test]
fn both_typescript_clients_work_over_http_and_stdio() {
    passes_in_node("client.mjs", 4);
}

#[test]
fn the_conformance_scenarios_that_apply_pass() {
    passes_in_node("conformance.mjs", 6);
}

#[test]
fn the_reference_graphql_clients_accept_the_schema_and_subscribe() {
    passes_in_node("graphql.mjs", 2);
}
