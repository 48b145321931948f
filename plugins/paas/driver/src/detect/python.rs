//! Python: requirements.txt or pyproject.toml, and a conventional entry file.

use paas_kinds::ServiceType;
use setpoint_sdk::Failure;

use super::project::Toml;
use super::{Project, Toolchain};
use crate::command::quote;

const VENV: &str = "python3 -m venv --clear .venv";
const PIP: &str = "python3 -m pip install --disable-pip-version-check";
const ENTRIES: &[&str] = &["main.py", "app.py", "server.py"];

pub fn detect(project: &Project) -> Result<Option<Toolchain>, Failure> {
    let (install, required) = requirements(project)?;
    let start = start(project, &required)?;
    let uses_pip = project.spec.build.command.as_ref().is_some_and(|command| {
        command
            .split_whitespace()
            .any(|word| matches!(word, "pip" | "pip3"))
    });
    let prepare: Vec<_> = (install.is_some() || uses_pip)
        .then(|| VENV.into())
        .into_iter()
        .collect();
    let found = start.is_some() || !prepare.is_empty();
    Ok(found.then(|| Toolchain {
        runtime: "python",
        prepare,
        steps: install.into_iter().collect(),
        start,
        makes_site: false,
    }))
}

/// Debian has no `python` outside a venv.
pub fn runnable(start: String, steps: &[String]) -> String {
    match start.strip_prefix("python ") {
        Some(arguments) if steps.iter().all(|step| step != VENV) => format!("python3 {arguments}"),
        _ => start,
    }
}

/// The command that installs them, and their names in lower case.
fn requirements(project: &Project) -> Result<(Option<String>, Vec<String>), Failure> {
    let text = project.text("requirements.txt")?.unwrap_or_default();
    let lines: Vec<_> = text
        .lines()
        .map(str::trim)
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
        .collect();
    if !lines.is_empty() {
        return Ok((
            Some(format!("{PIP} -r requirements.txt")),
            lines.into_iter().map(name).collect(),
        ));
    }
    let text = project.text("pyproject.toml")?.unwrap_or_default();
    let toml = Toml::parse("pyproject.toml", &text)?;
    let listed: Vec<_> = toml
        .items("project.dependencies")
        .filter_map(|item| item.as_str())
        .collect();
    let poetry = toml
        .get("tool.poetry.dependencies")
        .and_then(|table| table.as_table());
    let poetry_names = poetry
        .into_iter()
        .flat_map(|table| table.keys())
        .map(|key| name(key.get_ref()));
    let names = listed
        .iter()
        .copied()
        .map(name)
        .chain(poetry_names)
        .collect();
    // Most apps are not packages that pip could build, so their dependencies are installed directly.
    let is_package = poetry.is_some()
        || toml.get("project.scripts").is_some()
        || toml
            .items("project.dynamic")
            .any(|field| field.as_str() == Some("dependencies"))
        || toml.get("build-system").is_some() && project.has("src");
    let words: Vec<_> = listed.into_iter().map(quote).collect();
    let install = if is_package {
        Some(format!("{PIP} ."))
    } else {
        (!words.is_empty()).then(|| format!("{PIP} -- {}", words.join(" ")))
    };
    Ok((install, names))
}

fn name(requirement: &str) -> String {
    let name = requirement
        .chars()
        .take_while(|c| c.is_ascii_alphanumeric() || "-_.".contains(*c));
    name.map(|c| c.to_ascii_lowercase()).collect()
}

fn start(project: &Project, required: &[String]) -> Result<Option<String>, Failure> {
    let requires = |name: &str| required.iter().any(|found| found == name);
    let web = project.spec.r#type != ServiceType::Worker;
    let gunicorn = |target: &str| format!("gunicorn --bind \"$HOST:$PORT\" {}", quote(target));
    let uvicorn = |target: &str| {
        format!(
            "uvicorn --host \"$HOST\" --port \"$PORT\" {}",
            quote(target)
        )
    };
    if web
        && let Some(manage) = project
            .text("manage.py")?
            .filter(|manage| manage.contains("django"))
    {
        return Ok(Some(match django_package(&manage) {
            Some(package) if requires("uvicorn") => uvicorn(&format!("{package}.asgi:application")),
            Some(package) if requires("gunicorn") => gunicorn(&format!("{package}.wsgi")),
            _ => "python3 manage.py runserver --noreload \"$HOST:$PORT\"".into(),
        }));
    }
    let entries = ENTRIES.iter().filter(|name| project.has(name));
    for entry in entries.clone().filter(|_| web) {
        let source = project.text(entry)?.unwrap_or_default();
        let Some(app) = ["app", "application"]
            .into_iter()
            .find(|name| assigns(&source, name))
        else {
            continue;
        };
        let target = format!("{}:{app}", entry.trim_end_matches(".py"));
        let flask = source.contains("flask");
        if requires("uvicorn") && !flask {
            return Ok(Some(uvicorn(&target)));
        } else if requires("gunicorn") {
            return Ok(Some(gunicorn(&target)));
        } else if flask && !(source.contains("PORT") && source.contains("host=")) {
            // Left to itself, `app.run()` listens on the loopback's port 5000.
            return Ok(Some(format!(
                "python3 -m flask --app {target} run --host \"$HOST\" --port \"$PORT\""
            )));
        }
    }
    Ok(entries.map(|entry| format!("python3 {entry}")).next())
}

/// Whether a module assigns this name at its top level.
fn assigns(source: &str, name: &str) -> bool {
    source.lines().any(|line| {
        line.strip_prefix(name)
            .is_some_and(|rest| rest.trim_start().starts_with(['=', ':']))
    })
}

/// `shop`, from the "shop.settings" that manage.py names.
fn django_package(manage: &str) -> Option<&str> {
    let (_, after) = manage.split_once("DJANGO_SETTINGS_MODULE")?;
    after
        .split(['"', '\''])
        .find_map(|text| Some(text.split_once(".settings")?.0))
}
