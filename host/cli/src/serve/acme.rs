//! The flags that say where public certificates come from.

use std::path::PathBuf;

use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use setpoint_gateway::AcmeSettings;

use crate::Error;

#[derive(Clone, Debug, clap::Args)]
#[group(id = "acme")]
pub struct Acme {
    /// Get certificates from this ACME CA and agree to its terms, such as https://acme-v02.api.letsencrypt.org/directory
    #[arg(long, env = "SETPOINT_ACME_DIRECTORY", value_name = "URL", value_parser = directory)]
    acme_directory: Option<String>,
    /// The email address that the CA may write to
    #[arg(long, env = "SETPOINT_ACME_CONTACT", value_name = "EMAIL", requires = "acme_directory", value_parser = contact)]
    acme_contact: Option<String>,
    /// PEM certificates to trust for a private CA's directory
    #[arg(
        long,
        env = "SETPOINT_ACME_CA",
        value_name = "FILE",
        requires = "acme_directory"
    )]
    acme_ca: Option<PathBuf>,
}

impl Acme {
    pub fn settings(&self) -> Result<Option<AcmeSettings>, Error> {
        let read = |file: &PathBuf| {
            let action = format!("use --acme-ca {}", file.display());
            let pem = std::fs::read_to_string(file).map_err(Error::cannot(action.clone()))?;
            match CertificateDer::from_pem_slice(pem.as_bytes()) {
                Ok(_) => Ok(pem),
                Err(_) => Err(Error::Failed(format!(
                    "cannot {action}: it has no PEM certificate"
                ))),
            }
        };
        let roots = self.acme_ca.as_ref().map(read).transpose()?;
        Ok(self.acme_directory.clone().map(|directory| AcmeSettings {
            directory,
            contact: self.acme_contact.clone(),
            roots,
        }))
    }
}

fn directory(text: &str) -> Result<String, &'static str> {
    let url = url::Url::parse(text)
        .ok()
        .filter(|url| url.scheme() == "https");
    url.map(Into::into).ok_or("expected an https URL")
}

fn contact(text: &str) -> Result<String, &'static str> {
    let is_address = text.contains('@') && !text.contains([' ', ',', ':']);
    (is_address.then(|| text.into())).ok_or("expected one email address")
}
