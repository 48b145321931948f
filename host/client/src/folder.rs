use std::path::{Path, PathBuf};
use std::{fs, io};

use etcetera::BaseStrategy;
use serde::{Deserialize, Serialize};

use crate::Error;

/// `$XDG_DATA_HOME/setpoint`, which is `~/.local/share/setpoint` unless that is set.
pub fn default_data_dir() -> Result<PathBuf, Error> {
    let base = etcetera::choose_base_strategy().map_err(|_| {
        Error::Usage("there is no home folder: give --data-dir or set SETPOINT_DATA_DIR".into())
    })?;
    Ok(base.data_dir().join("setpoint"))
}

/// The file `server.json`, which a data folder holds while a server runs on it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ServerInfo {
    pub url: String,
    pub pid: u32,
}

impl ServerInfo {
    pub const FILE: &str = "server.json";

    /// The folder's server, if it runs. A killed one leaves its file behind, and its port to anyone.
    pub fn read(data_dir: &Path) -> Result<Option<Self>, Error> {
        let path = data_dir.join(Self::FILE);
        let bytes = match fs::read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            other => other.map_err(Error::file(&path))?,
        };
        let server: Self =
            serde_json::from_slice(&bytes).map_err(|error| Error::file(&path)(error.into()))?;
        Ok(Path::new("/proc")
            .join(server.pid.to_string())
            .exists()
            .then_some(server))
    }
}
