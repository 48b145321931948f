//! Follows each tutorial as a reader would. A `sh` block is run, a block marked `file=PATH` is
//! written there, and each line of a `text` block must be in what the last `sh` block printed,
//! where `…` stands for anything and spacing does not count.

use std::fmt::Write;
use std::{env, fs};

use super::*;

const MARK: &str = "--- the next block ---";

fn follow(tutorial: &str) {
    let path = repository().join("docs/tutorials").join(tutorial);
    let page = fs::read_to_string(path).unwrap();
    let mut script = String::from("set -euo pipefail\nexec 2>&1\n");
    let mut expected = Vec::new();
    for block in page.split("\n```").skip(1).step_by(2) {
        let (info, body) = block.split_once('\n').unwrap();
        match (info, info.split_once(" file=")) {
            ("sh", _) => {
                writeln!(script, "echo '{MARK}'\n{body}").unwrap();
                expected.push("");
            }
            ("text", _) => *expected.last_mut().unwrap() = body,
            (_, Some((_, file))) => writeln!(script, "cat >{file} <<'END'\n{body}\nEND").unwrap(),
            _ => panic!("nothing checks this block: {block}"),
        }
    }

    let server = Server::start();
    let program = server.home.command(&[]);
    let mut shell = Command::new("bash");
    for (name, value) in program.get_envs() {
        match value {
            Some(value) => shell.env(name, value),
            None => shell.env_remove(name),
        };
    }
    let programs = Path::new(program.get_program()).parent().unwrap();
    let path = format!("{}:{}", programs.display(), env::var("PATH").unwrap());
    let ran = shell
        .arg(server.home.file("tutorial.sh", script))
        .current_dir(server.home.scratch.path())
        .env("PATH", path)
        .env("CARGO_NET_OFFLINE", "true")
        .output();
    let printed = Ran::from(ran.unwrap()).succeeds();
    println!("{printed}");
    let outputs: Vec<_> = printed.split(MARK).skip(1).collect();
    assert_eq!(outputs.len(), expected.len());
    for (output, lines) in outputs.iter().zip(expected) {
        for line in lines.lines() {
            let found = output.lines().any(|printed| matches(printed, line));
            assert!(found, "{line:?} is not in: {output}");
        }
    }
}

fn matches(printed: &str, pattern: &str) -> bool {
    let squeeze = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    let (printed, pattern) = (squeeze(printed), squeeze(pattern));
    let mut parts = pattern.split('…');
    let rest = parts.try_fold(printed.as_str(), |rest, part| {
        Some(rest.split_once(part)?.1)
    });
    rest.is_some()
}

#[test]
fn the_policy_tutorial_works() {
    follow("policy.md");
}

#[test]
fn the_composition_tutorial_works() {
    follow("composition.md");
}

#[test]
fn the_driver_tutorial_works() {
    follow("driver.md");
}
