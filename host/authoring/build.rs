//! Stages what a new plugin needs, for the program to embed: the SDK as crates that stand alone,
//! the WIT, the templates, and a lock file of the versions that this workspace is tested with.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use toml::{Table, Value};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// Where a project keeps its copy of the SDK.
const SDK: &str = "vendor/setpoint-sdk";

fn main() -> Result<()> {
    let here = PathBuf::from(env::var("CARGO_MANIFEST_DIR")?);
    let (root, templates) = (here.join("../.."), here.join("templates"));
    println!("cargo::rerun-if-changed=templates");
    for input in ["Cargo.toml", "Cargo.lock", "sdk", "wit"] {
        println!("cargo::rerun-if-changed=../../{input}");
    }
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let project = out.join("project");
    if project.exists() {
        fs::remove_dir_all(&project)?;
    }
    stage_sdk(&root, &project.join(SDK))?;
    stage_lock(&root, &templates, &project)?;
    fs::write(out.join("sdk.rs"), embed(&project.join(SDK))?)?;
    fs::write(out.join("templates.rs"), embed(&templates)?)?;
    Ok(())
}

fn stage_sdk(root: &Path, sdk: &Path) -> Result<()> {
    let workspace: Table = fs::read_to_string(root.join("Cargo.toml"))?.parse()?;
    for file in files(&root.join("sdk"))? {
        let mut text = fs::read_to_string(root.join("sdk").join(&file))?;
        if file.ends_with("Cargo.toml") {
            let top = "../".repeat(file.components().count() - 1);
            text = standalone(text.parse()?, &workspace["workspace"], &top)?.to_string();
        }
        // Inside the crate, cargo tracks the WIT by a relative path, so projects share one build.
        write(&sdk.join(file), &text.replace("\"../wit\"", "\"wit\""))?;
    }
    for file in files(&root.join("wit"))? {
        let text = fs::read_to_string(root.join("wit").join(&file))?;
        write(&sdk.join("wit").join(file), &text)?;
    }
    write(
        &sdk.join("LICENSE"),
        &fs::read_to_string(root.join("LICENSE"))?,
    )
}

/// A manifest with what it inherits written out. `top` leads from its crate to the SDK's folder.
fn standalone(mut manifest: Table, workspace: &Value, top: &str) -> Result<Table> {
    manifest.remove("lints");
    manifest.remove("dev-dependencies");
    for section in ["package", "dependencies"] {
        let fields = manifest.get_mut(section).and_then(Value::as_table_mut);
        for (name, value) in fields.into_iter().flatten() {
            if value.get("workspace").is_none() {
                continue;
            }
            if value.as_table().is_some_and(|own| own.len() > 1) {
                return Err(format!("the SDK may only inherit {name} as it is").into());
            }
            *value = workspace[section][name.as_str()].clone();
            if let Some(Value::String(path)) = value.get_mut("path") {
                let inside = Path::new(path.as_str())
                    .strip_prefix("sdk")
                    .map_err(|_| format!("the SDK cannot depend on {name}, which is outside it"))?;
                *path = format!("{top}{}", inside.display());
            }
        }
    }
    Ok(manifest)
}

/// Has cargo cut the workspace's lock file down to what a new plugin uses.
fn stage_lock(root: &Path, templates: &Path, project: &Path) -> Result<()> {
    let manifest = fs::read_to_string(templates.join("shared/Cargo.toml.in"))?;
    let manifest = manifest.replace("{{name}}", "new-plugin");
    write(&project.join("Cargo.toml"), &manifest)?;
    write(&project.join("src/lib.rs"), "")?;
    fs::copy(root.join("Cargo.lock"), project.join("Cargo.lock"))?;
    let cargo = Command::new(env::var("CARGO")?)
        .args(["update", "--workspace", "--manifest-path"])
        .arg(project.join("Cargo.toml"))
        .output()?;
    if !cargo.status.success() {
        return Err(String::from_utf8_lossy(&cargo.stderr).into());
    }
    Ok(())
}

/// An expression for the files in a folder, as pairs of a relative path and a text.
fn embed(folder: &Path) -> Result<String> {
    let entry = |file: PathBuf| format!("({file:?}, include_str!({:?})),", folder.join(&file));
    let entries: String = files(folder)?.into_iter().map(entry).collect();
    Ok(format!("&[{entries}]"))
}

/// Sorted, and relative to the folder.
fn files(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let name = PathBuf::from(entry.file_name());
        if name.to_string_lossy().starts_with('.') || name == Path::new("target") {
            continue;
        }
        if entry.path().is_dir() {
            found.extend(files(&entry.path())?.iter().map(|file| name.join(file)));
        } else {
            found.push(name);
        }
    }
    found.sort();
    Ok(found)
}

fn write(path: &Path, text: &str) -> Result<()> {
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    Ok(fs::write(path, text)?)
}
