//! The identity provider whose tokens the API takes beside its own.

use setpoint_oidc::{Issuer, Settings};

#[derive(Clone, Debug, clap::Args)]
pub struct Oidc {
    /// Take bearer tokens from this OpenID Connect issuer, written as in their `iss` claim
    #[arg(long, env = "SETPOINT_OIDC_ISSUER", value_name = "URL", requires = "oidc_audience", value_parser = issuer)]
    oidc_issuer: Option<String>,
    /// What their `aud` claim must hold, usually a client id
    #[arg(
        long,
        env = "SETPOINT_OIDC_AUDIENCE",
        value_name = "NAME",
        requires = "oidc_issuer"
    )]
    oidc_audience: Option<String>,
    /// The claim that names the user `oidc:NAME` [default: sub]
    #[arg(
        long,
        env = "SETPOINT_OIDC_USERNAME_CLAIM",
        value_name = "CLAIM",
        requires = "oidc_issuer"
    )]
    oidc_username_claim: Option<String>,
    /// The claim that lists the groups `oidc:GROUP` [default: groups]
    #[arg(
        long,
        env = "SETPOINT_OIDC_GROUPS_CLAIM",
        value_name = "CLAIM",
        requires = "oidc_issuer"
    )]
    oidc_groups_claim: Option<String>,
}

impl Oidc {
    pub fn issuer(&self) -> Option<Issuer> {
        let flags = self.clone();
        Some(Issuer::new(Settings {
            issuer: flags.oidc_issuer?,
            audience: flags.oidc_audience?,
            username_claim: flags.oidc_username_claim.unwrap_or("sub".into()),
            groups_claim: flags.oidc_groups_claim.unwrap_or("groups".into()),
        }))
    }
}

/// Kept as it was written: parsing would add a slash, and `iss` is compared exactly.
fn issuer(text: &str) -> Result<String, setpoint_oidc::Error> {
    setpoint_oidc::trusted_url(text).map(|_| text.into())
}
