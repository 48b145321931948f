use std::path::{Path, PathBuf};
use std::{env, fs};

use reqwest::Certificate;
use url::{Host, Url};

use crate::{Error, ServerInfo, default_data_dir};

#[derive(Debug, Clone, Default, clap::Args)]
pub struct Connection {
    /// The data folder whose server to use, unless SETPOINT_URL is set
    #[arg(long, env = "SETPOINT_DATA_DIR", value_name = "DIR", global = true)]
    pub data_dir: Option<PathBuf>,
}

/// What the user said about the server.
#[derive(Default)]
pub struct Settings {
    pub url: Option<String>,
    pub token: Option<String>,
    pub ca_file: Option<PathBuf>,
    pub data_dir: Option<PathBuf>,
}

impl Settings {
    pub fn from_env(connection: &Connection) -> Self {
        let var = |name| env::var(name).ok().filter(|value| !value.is_empty());
        Self {
            url: var("SETPOINT_URL"),
            token: var("SETPOINT_TOKEN"),
            ca_file: var("SETPOINT_CA_FILE").map(PathBuf::from),
            data_dir: connection.data_dir.clone(),
        }
    }
}

/// Where the server is, and whom we trust and claim to be there.
pub struct Endpoint {
    pub url: Url,
    pub token: String,
    /// The data folder, if this is that folder's server.
    pub folder: Option<PathBuf>,
    pub roots: Vec<Certificate>,
    pub system_roots: bool,
}

impl Endpoint {
    pub fn resolve(settings: Settings) -> Result<Self, Error> {
        let data_dir = settings.data_dir.map_or_else(default_data_dir, Ok);
        let (url, folder, data_dir) = match settings.url {
            // With an address of its own, a client needs no data folder.
            Some(url) => {
                let (url, data_dir) = (parse_url(&url)?, data_dir.ok());
                let folder = data_dir.clone().filter(|dir| serves(dir, &url));
                (url, folder, data_dir)
            }
            None => {
                let dir = data_dir?;
                let server = ServerInfo::read(&dir)?.ok_or_else(|| Error::NoServer(dir.clone()))?;
                (parse_url(&server.url)?, Some(dir.clone()), Some(dir))
            }
        };
        let token = match (settings.token, &folder) {
            (Some(token), _) => token,
            (None, Some(folder)) => {
                let path = folder.join("admin.token");
                fs::read_to_string(&path).map_err(Error::file(&path))?
            }
            (None, None) => {
                return Err(Error::Failed(format!(
                    "there is no token for {url}: set SETPOINT_TOKEN beside SETPOINT_URL"
                )));
            }
        };
        let token = token.trim().to_owned();
        if !token.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(Error::Failed(
                "the token holds characters that no token has: check SETPOINT_TOKEN".into(),
            ));
        }
        let tls = url.scheme() == "https";
        let system_roots = tls && folder.is_none() && settings.ca_file.is_none();
        let mut roots = Vec::new();
        if tls {
            let own = data_dir
                .map(|dir| dir.join("ca.pem"))
                .filter(|path| path.exists());
            for path in own.iter().chain(&settings.ca_file) {
                roots.extend(certificates(path)?);
            }
        }
        Ok(Self {
            url,
            token,
            folder,
            roots,
            system_roots,
        })
    }

    /// Whether the server is on this machine, where a proxy would not find it.
    pub fn is_local(&self) -> bool {
        self.folder.is_some()
            || match self.url.host() {
                Some(Host::Domain(name)) => name == "localhost" || name.ends_with(".localhost"),
                Some(Host::Ipv4(address)) => address.is_loopback(),
                Some(Host::Ipv6(address)) => address.is_loopback(),
                None => false,
            }
    }
}

fn serves(data_dir: &Path, url: &Url) -> bool {
    let server = ServerInfo::read(data_dir).ok().flatten();
    server.is_some_and(|server| Url::parse(&server.url).as_ref() == Ok(url))
}

fn parse_url(text: &str) -> Result<Url, Error> {
    Url::parse(text)
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https"))
        .filter(|url| url.username().is_empty() && url.password().is_none())
        .ok_or_else(|| {
            Error::Usage(
                "SETPOINT_URL must look like https://HOST:PORT, with the token in SETPOINT_TOKEN"
                    .into(),
            )
        })
}

fn certificates(path: &Path) -> Result<Vec<Certificate>, Error> {
    let pem = fs::read(path).map_err(Error::file(path))?;
    Certificate::from_pem_bundle(&pem)
        .ok()
        .filter(|certificates| !certificates.is_empty())
        .ok_or_else(|| Error::Failed(format!("{} holds no PEM certificate", path.display())))
}

#[cfg(test)]
mod tests {
    use super::*;

    const OWN: &str = "http://127.0.0.1:7700";

    fn resolve(pid: u32, url: Option<&str>, token: Option<&str>) -> Result<Endpoint, Error> {
        let dir = tempfile::tempdir().unwrap();
        let server = serde_json::to_vec(&ServerInfo {
            url: OWN.into(),
            pid,
        })
        .unwrap();
        fs::write(dir.path().join(ServerInfo::FILE), server).unwrap();
        fs::write(dir.path().join("admin.token"), "admin\n").unwrap();
        Endpoint::resolve(Settings {
            url: url.map(Into::into),
            token: token.map(Into::into),
            ca_file: None,
            data_dir: Some(dir.path().into()),
        })
    }

    #[test]
    fn the_admin_token_goes_only_to_the_folders_own_server() {
        let token = |url, token| {
            resolve(std::process::id(), url, token)
                .ok()
                .map(|found| found.token)
        };
        assert_eq!(token(None, None).as_deref(), Some("admin"));
        assert_eq!(token(Some(OWN), None).as_deref(), Some("admin"));
        assert_eq!(token(None, Some("mine")).as_deref(), Some("mine"));
        assert_eq!(token(Some("http://127.0.0.1:7701"), None), None);
    }

    #[test]
    fn a_dead_servers_file_does_not_count() {
        assert!(matches!(
            resolve(u32::MAX, None, None),
            Err(Error::NoServer(_))
        ));
        assert!(resolve(u32::MAX, Some(OWN), None).is_err());
    }

    #[test]
    fn system_roots_are_only_for_another_server_over_tls() {
        let system = |url| {
            resolve(std::process::id(), Some(url), Some("t"))
                .unwrap()
                .system_roots
        };
        assert!(system("https://example.com"));
        assert!(!system("http://example.com"));
    }
}
