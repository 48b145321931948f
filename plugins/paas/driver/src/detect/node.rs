//! Node: package.json, or a lone server file.

use serde_json::Value;
use setpoint_sdk::Failure;

use super::{Project, Toolchain, unbuildable};
use crate::command::quote;

/// Start scripts that only preview a front end.
const DEV_SERVERS: &[&str] = &[
    "react-scripts start",
    "ng serve",
    "vue-cli-service serve",
    "vite",
    "parcel",
    "webpack serve",
    "webpack-dev-server",
];

pub fn detect(project: &Project) -> Result<Option<Toolchain>, Failure> {
    let manifest = project.text("package.json")?;
    let package = match &manifest {
        Some(text) => serde_json::from_str(text)
            .map_err(|error| unbuildable(format!("package.json is not valid JSON: {error}")))?,
        None => Value::Null,
    };
    let builds = script(&package, "build").is_some();
    // Scripts for the browser lie beside the apps of other languages too.
    let foreign = [
        "requirements.txt",
        "pyproject.toml",
        "main.py",
        "app.py",
        "server.py",
        "Cargo.toml",
    ];
    let is_foreign = foreign.iter().any(|name| project.has(name));
    // app.js is as often a browser's, so it is a server only where nothing else could be the app.
    let is_alone = !(is_foreign || builds || project.has("manage.py") || project.has("index.html"));
    let start = start(project, &package, builds)
        .or_else(|| (is_alone && project.has("app.js")).then(|| "node app.js".into()));
    if manifest.is_none() && (start.is_none() || is_foreign) {
        return Ok(None);
    }
    let steps = install(project, &package)
        .into_iter()
        .chain(builds.then(|| "npm run build".into()))
        .collect();
    Ok(Some(Toolchain {
        runtime: "node",
        steps,
        start,
        makes_site: builds,
        ..Toolchain::default()
    }))
}

fn script<'a>(package: &'a Value, name: &str) -> Option<&'a str> {
    package["scripts"][name]
        .as_str()
        .map(str::trim)
        .filter(|script| !script.is_empty())
}

fn lists(package: &Value, section: &str) -> bool {
    package[section]
        .as_object()
        .is_some_and(|entries| !entries.is_empty())
}

/// Dev dependencies are asked for by name, because the Service's env may set NODE_ENV.
fn install(project: &Project, package: &Value) -> Option<String> {
    let needed = ["dependencies", "devDependencies", "optionalDependencies"]
        .iter()
        .any(|section| lists(package, section))
        || !package["workspaces"].is_null()
        || project.has("pnpm-workspace.yaml")
        || ["preinstall", "install", "postinstall"]
            .iter()
            .any(|name| script(package, name).is_some());
    let version = |tool: &str, default: &str| {
        let pinned = package["packageManager"].as_str().and_then(|pinned| {
            pinned
                .strip_prefix(tool)?
                .strip_prefix('@')?
                .split('+')
                .next()
        });
        quote(pinned.unwrap_or(default))
    };
    needed.then(|| {
        if project.has("package-lock.json") || project.has("npm-shrinkwrap.json") {
            "npm ci --include=dev --no-audit --no-fund".into()
        } else if project.has("pnpm-lock.yaml") {
            format!("NODE_ENV=development npx --yes pnpm@{} install --frozen-lockfile", version("pnpm", "9"))
        } else if project.has("yarn.lock") && (project.has(".yarnrc.yml") || !version("yarn", "1").starts_with('1')) {
            format!("YARN_NODE_LINKER=node-modules npx --yes --package @yarnpkg/cli-dist@{} yarn install --immutable", version("yarn", "4"))
        } else if project.has("yarn.lock") {
            format!("npx --yes yarn@{} install --frozen-lockfile --production=false", version("yarn", "1"))
        } else {
            "npm install --include=dev --no-audit --no-fund".into()
        }
    })
}

fn start(project: &Project, package: &Value, builds: bool) -> Option<String> {
    if let Some(start) = script(package, "start") {
        if builds
            && DEV_SERVERS.iter().any(|server| {
                start
                    .strip_prefix(server)
                    .is_some_and(|rest| rest.is_empty() || rest.starts_with(' '))
            })
        {
            return None;
        }
        // Run directly, the app starts sooner and gets its signals itself.
        let needs_npm = script(package, "prestart").is_some() || start.contains("npm_");
        return Some(if needs_npm { "npm start" } else { start }.into());
    }
    // Beside a page, index.js is the browser's unless there is a server's worth of dependencies.
    let page = project.has("index.html") && (builds || !lists(package, "dependencies"));
    let main = package["main"]
        .as_str()
        .map(|main| main.trim_start_matches("./"))
        .filter(|main| {
            let top = main.split('/').next().unwrap_or_default();
            !page && (project.has(top) || builds && main.contains('/'))
        });
    let conventional = ["server.js", "index.js"]
        .into_iter()
        .find(|name| project.has(name) && !(page && *name == "index.js"));
    main.or(conventional)
        .map(|file| format!("node {}", quote(file)))
}
