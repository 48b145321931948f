//! Why a URL may not be called.

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the URL must start with https:// or http://")]
    Scheme,
    #[error(
        "the URL must be syslog+tls://HOST:PORT or syslog://HOST:PORT, or start with https:// or http://"
    )]
    Drain,
    #[error("the URL must not hold a user name or a password")]
    Credentials,
    #[error(
        "{0} is on a private address, on the host, or outside what a NetworkPolicy leaves: \
         an administrator can open a range with a NetworkPolicy or --allow-private"
    )]
    Private(String),
    #[error("cannot resolve the host {0}: check the URL")]
    Unresolved(String),
}
