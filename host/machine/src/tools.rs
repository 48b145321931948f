//! The toolchains, package mirrors and CAs that builds get from the host.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use url::Url;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tools {
    /// Folders shown read-only at their own paths. The `bin` of each goes on `PATH`, in this order.
    pub toolchains: Vec<PathBuf>,
    pub mirrors: Mirrors,
    /// PEM files whose certificates are trusted beside the system's.
    pub ca_bundles: Vec<PathBuf>,
}

/// Builds reach these even on a private address.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mirrors {
    pub npm: Option<Url>,
    pub pip: Option<Url>,
    /// As cargo writes it: `sparse+https://…`, or the URL of a git index.
    pub cargo: Option<Url>,
}

impl Tools {
    /// What the calling user's own shell would use, less any credential. It runs no program.
    pub fn discover() -> Self {
        Environment(&|name| std::env::var_os(name)).tools()
    }
}

struct Environment<'a>(&'a dyn Fn(&str) -> Option<OsString>);

impl Environment<'_> {
    fn tools(&self) -> Tools {
        let mut ca_bundles: Vec<PathBuf> = [
            "SSL_CERT_FILE",
            "NODE_EXTRA_CA_CERTS",
            "REQUESTS_CA_BUNDLE",
            "CURL_CA_BUNDLE",
            "GIT_SSL_CAINFO",
        ]
        .iter()
        .map(|name| self.text(name))
        .chain([
            self.npm("cafile"),
            self.pip("cert"),
            self.text("CARGO_HTTP_CAINFO"),
            self.cargo("http", "cainfo"),
        ])
        .filter_map(|file| fs::canonicalize(file?).ok())
        .collect();
        ca_bundles.sort();
        ca_bundles.dedup();

        let cargo = self
            .cargo("source.crates-io", "replace-with")
            .and_then(|name| {
                self.cargo(&format!("source.{name}"), "registry")
                    .or_else(|| self.cargo(&format!("registries.{name}"), "index"))
            });
        Tools {
            toolchains: [self.node(), self.python(), self.rust()]
                .into_iter()
                .filter_map(|folder| fs::canonicalize(folder?).ok())
                .filter(|folder| self.is_only_a_toolchain(folder))
                .collect(),
            mirrors: Mirrors {
                npm: without_credentials(self.npm("registry")),
                pip: without_credentials(self.pip("index-url")),
                cargo: without_credentials(cargo),
            },
            ca_bundles,
        }
    }

    fn text(&self, name: &str) -> Option<String> {
        (self.0)(name)?.into_string().ok().filter(|v| !v.is_empty())
    }

    fn folder(&self, variable: &str, in_home: &str) -> Option<PathBuf> {
        let named = self.text(variable).map(PathBuf::from);
        named.or_else(|| Some(Path::new(&self.text("HOME")?).join(in_home)))
    }

    /// A program in `~/bin` or `~/.local/bin` must not bring the rest of the home with it.
    fn is_only_a_toolchain(&self, folder: &Path) -> bool {
        let home = self.text("HOME").and_then(|h| fs::canonicalize(h).ok());
        !folder.starts_with("/usr")
            && folder.parent().is_some()
            && !folder.ends_with(".local")
            && !folder.ends_with(".cargo")
            && !home.is_some_and(|home| home.starts_with(folder))
    }

    /// The folder above the `bin` that holds the first such program on `PATH`.
    fn prefix(&self, program: &str) -> Option<PathBuf> {
        let file = std::env::split_paths(&(self.0)("PATH")?)
            .map(|folder| folder.join(program))
            .find(|file| file.is_file())?;
        Some(fs::canonicalize(file).ok()?.parent()?.parent()?.into())
    }

    fn node(&self) -> Option<PathBuf> {
        self.prefix("node")
            .filter(|prefix| prefix.join("lib/node_modules/npm").is_dir())
    }

    fn python(&self) -> Option<PathBuf> {
        let prefix = self.prefix("python3")?;
        if !prefix.join("shims").is_dir() {
            let mut libraries = fs::read_dir(prefix.join("lib")).ok()?.flatten();
            let standard = libraries.any(|entry| entry.path().join("os.py").is_file());
            return standard.then_some(prefix);
        }
        let chosen = self.text("PYENV_VERSION");
        let chosen = chosen.or_else(|| fs::read_to_string(prefix.join("version")).ok())?;
        let version = chosen.split([':', '\n', ' ']).next()?;
        Some(prefix.join("versions").join(version)).filter(|it| it.join("bin/python3").is_file())
    }

    /// The toolchain itself rather than rustup's proxies, which lie beside cargo's credentials.
    fn rust(&self) -> Option<PathBuf> {
        let is_toolchain = |folder: &PathBuf| folder.join("lib/rustlib").is_dir();
        self.prefix("rustc").filter(is_toolchain).or_else(|| {
            let rustup = self.folder("RUSTUP_HOME", ".rustup")?;
            let default = setting(&rustup.join("settings.toml"), "", "default_toolchain")?;
            Some(rustup.join("toolchains").join(default)).filter(is_toolchain)
        })
    }

    fn npm(&self, key: &str) -> Option<String> {
        let variable = format!("npm_config_{key}");
        let global = self.prefix("node").map(|prefix| prefix.join("etc/npmrc"));
        let files = [
            self.folder("NPM_CONFIG_USERCONFIG", ".npmrc"),
            global,
            Some("/etc/npmrc".into()),
        ];
        self.text(&variable)
            .or_else(|| self.text(&variable.to_uppercase()))
            .or_else(|| files.iter().flatten().find_map(|f| setting(f, "", key)))
    }

    fn pip(&self, key: &str) -> Option<String> {
        let files = [
            self.text("PIP_CONFIG_FILE").map(PathBuf::from),
            self.folder("XDG_CONFIG_HOME", ".config")
                .map(|config| config.join("pip/pip.conf")),
            self.text("HOME")
                .map(|home| Path::new(&home).join(".pip/pip.conf")),
            Some("/etc/pip.conf".into()),
        ];
        let in_file = |f: &PathBuf| setting(f, "install", key).or(setting(f, "global", key));
        self.text(&format!("PIP_{}", key.to_uppercase().replace('-', "_")))
            .or_else(|| files.iter().flatten().find_map(in_file))
    }

    fn cargo(&self, table: &str, key: &str) -> Option<String> {
        let home = self.folder("CARGO_HOME", ".cargo")?;
        let in_file = |name: &&str| setting(&home.join(name), table, key);
        ["config", "config.toml"].iter().find_map(in_file)
    }
}

/// Reads `key = value` under `[section]`, the form that npm's, pip's, cargo's and rustup's files share.
fn setting(file: &Path, section: &str, key: &str) -> Option<String> {
    let text = fs::read_to_string(file).ok()?;
    let mut current = String::new();
    for line in text.lines().map(str::trim) {
        if let Some(header) = line.strip_prefix('[') {
            current = header.split(']').next()?.replace(['"', '\''], "");
        } else if let Some((name, value)) = line.split_once('=')
            && current == section
            && name.trim() == key
        {
            return Some(value.split(" #").next()?.trim().replace(['"', '\''], ""));
        }
    }
    None
}

fn without_credentials(url: Option<String>) -> Option<Url> {
    let mut url = Url::parse(&url?).ok()?;
    url.set_username("").ok()?;
    url.set_password(None).ok()?;
    url.set_query(None);
    Some(url)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn discover(files: &[(&str, &str)], path: &str) -> (PathBuf, Tools) {
        let folder = tempfile::tempdir().unwrap();
        let home = folder.path().canonicalize().unwrap();
        for (name, text) in files {
            fs::create_dir_all(home.join(name).parent().unwrap()).unwrap();
            fs::write(home.join(name), text).unwrap();
        }
        let tools = Environment(&|name| match name {
            "HOME" => Some(home.clone().into()),
            "PATH" => Some(home.join(path).into()),
            _ => None,
        })
        .tools();
        (home, tools)
    }

    #[test]
    fn mirrors_are_found_without_their_credentials() {
        let cargo = "[source.crates-io]\nreplace-with = 'm' # ours\n[source.m]\nregistry = \"sparse+https://u:p@c.test/\"";
        let files = [
            (".npmrc", "registry=https://u:p@n.test/\n_authToken=t"),
            (".pip/pip.conf", "[global]\nindex-url = http://t@p.test/s"),
            (".cargo/config.toml", cargo),
        ];
        let Mirrors { npm, pip, cargo } = discover(&files, "bin").1.mirrors;
        assert_eq!(npm.unwrap().as_str(), "https://n.test/");
        assert_eq!(pip.unwrap().as_str(), "http://p.test/s");
        assert_eq!(cargo.unwrap().as_str(), "sparse+https://c.test/");
    }

    #[test]
    fn only_the_chosen_versions_are_exposed() {
        let files = [
            (".pyenv/shims/python3", ""),
            (".pyenv/version", "3.12.1\n"),
            (".pyenv/versions/3.12.1/bin/python3", ""),
            (".rustup/settings.toml", "default_toolchain = \"stable\""),
            (".rustup/toolchains/stable/lib/rustlib/components", ""),
        ];
        let (home, tools) = discover(&files, ".pyenv/shims");
        let expected = [".pyenv/versions/3.12.1", ".rustup/toolchains/stable"];
        assert_eq!(tools.toolchains, expected.map(|folder| home.join(folder)));
    }

    #[test]
    fn a_home_is_never_a_toolchain() {
        let files = [("bin/node", ""), ("lib/node_modules/npm/index.js", "")];
        assert!(discover(&files, "bin").1.toolchains.is_empty());
    }
}
