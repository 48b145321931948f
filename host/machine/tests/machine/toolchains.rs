//! Real builds with what the user's environment has, through the way out to the real registries.

use setpoint_machine::Tools;
use setpoint_machine::protocol::Probe;

use crate::rig::*;

async fn builds_and_runs(build: &str, start: &str, output: &str) {
    let rig = Rig::with(|settings| settings.tools = Tools::discover()).await;
    rig.succeeds(build).await;
    rig.put("p", process(start, Probe::Running)).await;
    rig.logged(output).await;
}

#[tokio::test]
#[ignore = "needs the npm registry"]
async fn a_node_app_gets_its_dependency() {
    let start = "node -p 'require(\"is-number\")(5)'";
    builds_and_runs("npm init -y; npm install is-number@7", start, "true").await;
}

#[tokio::test]
#[ignore = "needs PyPI"]
async fn a_python_app_gets_its_dependency() {
    let build = "python3 -m venv .venv; .venv/bin/pip install six==1.16.0";
    builds_and_runs(
        build,
        ".venv/bin/python -c 'import six; print(six.__version__)'",
        "1.16.0",
    )
    .await;
}

#[tokio::test]
#[ignore = "needs crates.io"]
async fn a_rust_app_gets_its_dependency() {
    let build = "cargo init --name app; cargo add itoa@1; cargo build";
    builds_and_runs(build, "target/debug/app", "Hello, world!").await;
}
