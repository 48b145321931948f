//! A plugin in Python or JavaScript: `app.py` or `app.js`, and a `world.wit` that says what it
//! exports and imports of this program's WIT.

use std::fs;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::tool::Tool;
use crate::{Error, kit};

const WORLD: &str = "world.wit";
const GET_COMPONENTIZE_PY: &str = "run `pip install componentize-py` in a virtual environment";
const GET_JCO: &str = "run `npm install --save-dev @bytecodealliance/jco` in the plugin's folder";

pub fn build_python(folder: &Path) -> Result<PathBuf, Error> {
    let (wit, output) = (stage_wit(folder)?, output(folder));
    componentize_py(folder, &wit)
        .args(["componentize", "app", "--output"])
        .args([&output])
        .run()?;
    Ok(output)
}

pub fn test_python(folder: &Path) -> Result<(), Error> {
    let (wit, bindings) = (stage_wit(folder)?, scratch()?);
    componentize_py(folder, &wit)
        .args([Path::new("bindings"), bindings.path()])
        .run()?;
    let mut python = Tool::new("python3", folder, "install Python 3.11 or later");
    python.command.env("PYTHONPATH", bindings.path());
    python.args(["-m", "unittest"]).show()
}

fn componentize_py(folder: &Path, wit: &TempDir) -> Tool {
    Tool::new("componentize-py", folder, GET_COMPONENTIZE_PY)
        .args([Path::new("--wit-path"), wit.path()])
}

pub fn build_javascript(folder: &Path) -> Result<PathBuf, Error> {
    let (wit, output) = (stage_wit(folder)?, output(folder));
    // As in an npm script, the project's own version comes before one on PATH.
    let own = Some(folder.join("node_modules/.bin/jco")).filter(|own| own.exists());
    Tool::new(own.unwrap_or("jco".into()), folder, GET_JCO)
        .args([Path::new("componentize"), &folder.join("app.js")])
        .args([Path::new("--wit"), wit.path(), Path::new("--out"), &output])
        .args(["--disable", "http", "fetch-event"])
        .run()?;
    Ok(output)
}

pub fn test_javascript(folder: &Path) -> Result<(), Error> {
    Tool::new("node", folder, "install Node.js 20 or later")
        .args(["--test"])
        .show()
}

fn output(folder: &Path) -> PathBuf {
    let name = folder.file_name().unwrap_or_default();
    folder.join(format!("{}.wasm", name.display()))
}

fn stage_wit(folder: &Path) -> Result<TempDir, Error> {
    let (wit, world) = (scratch()?, folder.join(WORLD));
    fs::copy(&world, wit.path().join(WORLD)).map_err(Error::cannot("read", &world))?;
    kit::unpack_wit(&wit.path().join("deps/setpoint"))?;
    Ok(wit)
}

fn scratch() -> Result<TempDir, Error> {
    TempDir::new().map_err(Error::cannot("write in", &std::env::temp_dir()))
}
