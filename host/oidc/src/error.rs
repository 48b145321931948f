//! Why a token is not taken. No message repeats any part of it.

use jiff::Timestamp;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the token is not a signed JWT: send the issuer's ID token as it was given")]
    Malformed,
    #[error("the token's algorithm is not accepted: have the issuer sign with RS256 or ES256")]
    Algorithm,
    #[error("the token is not signed by any of the issuer's keys: get a new one")]
    Signature,
    #[error("the token's {claim:?} claim must {expected}")]
    Claim { claim: String, expected: String },
    #[error("the token expired at {0}: get a new one")]
    Expired(Timestamp),
    #[error("the token is not valid before {0}: check the clocks")]
    Early(Timestamp),
    #[error("the issuer's keys could not be fetched: try again, or see the server's log")]
    Unavailable,
    #[error("{0}")]
    Discovery(String),
}
