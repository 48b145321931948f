//! The misbehaving plugins as components, built when a test first asks. `unruly::Mode` lists what they can do.

use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

const PLUGINS: &[&str] = &[
    "file-driver",
    "ping-action",
    "pod-log-driver",
    "powerdns-driver",
    "scripted-function",
    "unruly-policy",
    "unruly-function",
    "unruly-driver",
];

static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
    // A test is TARGET/PROFILE/deps/NAME. The built-in plugins' folder already has the SDK compiled.
    let test = std::env::current_exe().expect("a test knows its path");
    let target_dir = test
        .ancestors()
        .nth(3)
        .expect("a test is in cargo's target folder")
        .join("plugins");
    let status = Command::new(env!("CARGO"))
        .current_dir(env!("CARGO_MANIFEST_DIR"))
        .args([
            "build",
            "--quiet",
            "--locked",
            "--target=wasm32-wasip2",
            "--profile=plugin",
        ])
        .args(PLUGINS.iter().map(|name| format!("--package={name}")))
        .env("CARGO_TARGET_DIR", &target_dir)
        .env("CARGO_BUILD_BUILD_DIR", &target_dir)
        .env_remove("RUSTFLAGS")
        .env_remove("CARGO_ENCODED_RUSTFLAGS")
        .env_remove("CARGO_BUILD_RUSTFLAGS")
        .status();
    assert!(
        status.expect("cargo runs").success(),
        "the test plugins did not build"
    );
    target_dir.join("wasm32-wasip2/plugin")
});

/// Does what `settings.mode` says.
pub fn policy() -> PathBuf {
    FOLDER.join("unruly_policy.wasm")
}

/// Does what `input.mode` says.
pub fn function() -> PathBuf {
    FOLDER.join("unruly_function.wasm")
}

/// Does what `spec.mode` says, and imports `machine`.
pub fn driver() -> PathBuf {
    FOLDER.join("unruly_driver.wasm")
}

/// Composes what its composite's `spec.children` lists.
pub fn scripted_function() -> PathBuf {
    FOLDER.join("scripted_function.wasm")
}

/// Keeps `spec.text` in the file at `spec.path`, and imports `files`.
pub fn file_driver() -> PathBuf {
    FOLDER.join("file_driver.wasm")
}

/// Shows the last line of the pod `spec.pod`, and imports `kubernetes`.
pub fn pod_log_driver() -> PathBuf {
    FOLDER.join("pod_log_driver.wasm")
}

/// Posts to `input.url`, if there is one, and imports `http`.
pub fn action() -> PathBuf {
    FOLDER.join("ping_action.wasm")
}

/// The example in `examples/plugins`.
pub fn powerdns_driver() -> PathBuf {
    FOLDER.join("powerdns_driver.wasm")
}
