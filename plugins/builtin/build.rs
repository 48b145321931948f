//! Builds the built-in plugins for Wasm, and turns their packages' YAML into JSON.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{env, fs};

use serde_json::Value;
use sha2::{Digest, Sha256};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const TARGET: &str = "wasm32-wasip2";
const PROFILE: &str = "plugin";

/// Each plugin's crate, which also names its Plugin object, and its grants. A leading `policy-` or
/// `action-` is left out of the Plugin's name: it only tells the crate from a dependency.
const PLUGINS: &[(&str, &[&str])] = &[
    ("action-apply", &["resources"]),
    ("action-approval", &["resources"]),
    ("action-http", &["http"]),
    ("action-wait", &["resources"]),
    ("allowed-sources", &[]),
    ("function-auto-ready", &[]),
    ("function-environment-configs", &[]),
    ("function-patch-and-transform", &[]),
    ("function-template", &[]),
    ("http-driver", &["http"]),
    ("kubernetes-driver", &["kubernetes"]),
    ("paas-blueprint", &[]),
    ("paas-driver", &["kubernetes", "machine", "objects"]),
    ("paas-function", &[]),
    ("paas-policy", &[]),
    ("policy-cel", &[]),
    ("required-labels", &[]),
];

/// Folders of YAML files, one object a file.
const PACKAGES: &[&str] = &[
    "plugins/functions/manifests",
    "plugins/http/manifests",
    "plugins/kubernetes/manifests",
    "plugins/paas/manifests",
];

const APPLY_ORDER: &[&str] = &["Definition", "Composition", "Policy"];

/// Settings for the host's build that would break, or needlessly repeat, the plugins' build.
const HOST_ONLY: &[&str] = &[
    "RUSTFLAGS",
    "CARGO_ENCODED_RUSTFLAGS",
    "CARGO_BUILD_RUSTFLAGS",
    "RUSTC_WRAPPER",
    "RUSTC_WORKSPACE_WRAPPER",
];

fn main() -> ExitCode {
    match embed() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            println!("cargo::error={error}");
            ExitCode::FAILURE
        }
    }
}

fn embed() -> Result<()> {
    let root = Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("../..");
    let out = PathBuf::from(env::var("OUT_DIR")?);
    for input in [
        "Cargo.toml",
        "Cargo.lock",
        "host/schema",
        "plugins",
        "sdk",
        "wit",
    ] {
        println!("cargo::rerun-if-changed=../../{input}");
    }
    // OUT_DIR is TARGET/PROFILE/build/CRATE/out, and all of the host's profiles share one build.
    let target_dir = out.ancestors().nth(4).unwrap_or(&out).join("plugins");
    require_target()?;
    build(&root, &target_dir)?;
    fs::write(out.join("components.rs"), components(&target_dir, &out)?)?;
    fs::write(
        out.join("manifests.rs"),
        format!("&{:?}", manifests(&root)?),
    )?;
    Ok(())
}

fn require_target() -> Result<()> {
    let libraries = Command::new(env::var("RUSTC")?)
        .args(["--print", "target-libdir", "--target", TARGET])
        .output()?;
    if Path::new(String::from_utf8(libraries.stdout)?.trim()).is_dir() {
        return Ok(());
    }
    Err(format!(
        "the built-in plugins need Rust's {TARGET} target; run `rustup target add {TARGET}`"
    )
    .into())
}

fn build(root: &Path, target_dir: &Path) -> Result<()> {
    let mut cargo = Command::new(env::var("CARGO")?);
    cargo
        .current_dir(root)
        .args([
            "build",
            "--locked",
            "--target",
            TARGET,
            "--profile",
            PROFILE,
        ])
        .args(PLUGINS.iter().flat_map(|(name, _)| ["--package", name]))
        .env("CARGO_TARGET_DIR", target_dir)
        .env("CARGO_BUILD_BUILD_DIR", target_dir);
    for variable in HOST_ONLY {
        cargo.env_remove(variable);
    }
    if cargo.status()?.success() {
        return Ok(());
    }
    Err(format!("the built-in plugins did not build; see why with `cargo build --target {TARGET} --profile {PROFILE} -p NAME`").into())
}

/// Each component is copied, so that a later build cannot part it from its digest.
fn components(target_dir: &Path, out: &Path) -> Result<String> {
    let mut entries = String::new();
    for (name, grants) in PLUGINS {
        let file = format!("{}.wasm", name.replace('-', "_"));
        let bytes = fs::read(target_dir.join(TARGET).join(PROFILE).join(&file))?;
        let sha256 = hex::encode(Sha256::digest(&bytes));
        fs::write(out.join(&file), bytes)?;
        let name = name
            .trim_start_matches("policy-")
            .trim_start_matches("action-");
        entries += &format!(
            "Component {{ name: {name:?}, bytes: include_bytes!({file:?}), sha256: {sha256:?}, grants: &{grants:?} }},"
        );
    }
    Ok(format!("&[{entries}]"))
}

fn manifests(root: &Path) -> Result<Vec<String>> {
    let mut found = Vec::new();
    for package in PACKAGES {
        for entry in fs::read_dir(root.join(package))? {
            let path = entry?.path();
            if path.extension().is_none_or(|extension| extension != "yaml") {
                continue;
            }
            let object: Value = serde_saphyr::from_str(&fs::read_to_string(&path)?)
                .map_err(|error| format!("{}: {error}", path.display()))?;
            let rank = APPLY_ORDER.iter().position(|kind| object["kind"] == *kind);
            let rank = rank.ok_or_else(|| {
                format!(
                    "{}: the kind must be one of {APPLY_ORDER:?}",
                    path.display()
                )
            })?;
            found.push((rank, path, object.to_string()));
        }
    }
    found.sort();
    Ok(found.into_iter().map(|(_, _, json)| json).collect())
}
