//! What replicas must agree on beside the log. It is one file in the database, sealed with the master key.

use std::path::Path;

use serde::{Deserialize, Serialize};
use setpoint_engine::MasterKey;
use setpoint_model::{generate_name, is_dns_label};

use crate::Error;
use crate::data_dir::{ADMIN_TOKEN, REPLICA, read_optional, write_private};

pub const CA_KEY: &str = "ca.key";
pub const CA_CERTIFICATE: &str = "ca.pem";

#[derive(Serialize, Deserialize)]
pub struct Shared {
    /// The replica that has the machine, the gateway and the hosted repositories.
    pub home: String,
    pub ca_key: String,
    pub ca_certificate: String,
    pub admin_token: String,
    /// Its domain and HTTPS port. None until the home replica has started.
    pub gateway: Option<(String, u16)>,
}

impl Shared {
    pub const FILE: &str = "installation";

    /// With the CA and the token that a folder has.
    pub fn of(folder: &Path, home: String) -> Result<Self, Error> {
        Ok(Self {
            home,
            ca_key: read_text(&folder.join(CA_KEY))?,
            ca_certificate: read_text(&folder.join(CA_CERTIFICATE))?,
            admin_token: read_text(&folder.join(ADMIN_TOKEN))?.trim().into(),
            gateway: None,
        })
    }

    pub fn seal(&self, key: &MasterKey) -> Vec<u8> {
        let plain = serde_json::json!(self).to_string();
        key.seal(Self::FILE, plain.into()).into()
    }

    /// None with another key.
    pub fn open(key: &MasterKey, sealed: &[u8]) -> Option<Self> {
        serde_json::from_slice(&key.open(Self::FILE, sealed)?).ok()
    }
}

/// Empty if there is no such file.
pub fn read_text(path: &Path) -> Result<String, Error> {
    let bytes = read_optional(path)?.unwrap_or_default();
    Ok(String::from_utf8_lossy(&bytes).into())
}

/// The name of a data folder's replica, which it gets at first use.
pub fn replica_name(data_dir: &Path) -> Result<String, Error> {
    let path = data_dir.join(REPLICA);
    if !path.exists() {
        write_private(&path, &generate_name(&generate_name("replica-")))?;
    }
    let name = read_text(&path)?.trim().to_owned();
    if !is_dns_label(&name) {
        return Err(Error::Failed(format!(
            "{} must hold a name of lower-case letters, digits and '-'",
            path.display()
        )));
    }
    Ok(name)
}
