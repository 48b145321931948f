//! Rust: Cargo.toml.

use setpoint_sdk::Failure;

use super::project::Toml;
use super::{Project, Toolchain};
use crate::command::quote;

pub fn detect(project: &Project) -> Result<Option<Toolchain>, Failure> {
    let Some(text) = project.text("Cargo.toml")? else {
        return Ok(None);
    };
    let binary = binary(project, &Toml::parse("Cargo.toml", &text)?)?;
    Ok(Some(Toolchain {
        runtime: "rust",
        // Otherwise a workspace's member is built into the workspace's folder.
        steps: vec!["cargo build --release --target-dir target".into()],
        start: binary.map(|name| quote(&format!("./target/release/{name}"))),
        ..Toolchain::default()
    }))
}

fn binary(project: &Project, manifest: &Toml) -> Result<Option<String>, Failure> {
    let text = |path| manifest.get(path).and_then(|value| value.as_str());
    let declared = manifest
        .items("bin")
        .find_map(|bin| bin.get("name")?.get_ref().as_str());
    let main = if project.files.has("src", "main.rs")? {
        text("package.name")
    } else {
        None
    };
    if let Some(name) = text("package.default-run").or(declared).or(main) {
        return Ok(Some(name.into()));
    }
    Ok(
        match &project.files.list("src/bin")?.unwrap_or_default()[..] {
            [only] => Some(only.trim_end_matches(".rs").into()),
            _ => None,
        },
    )
}
