//! TLS, a reverse proxy and a file server, routed by host name.

mod acme;
mod activity;
mod authority;
mod dispatch;
mod ejection;
mod error;
mod files;
mod gateway;
mod headers;
mod latency;
mod leaf;
mod listen;
mod origin;
mod pattern;
mod proxy;
mod range;
mod records;
mod reply;
mod route;
mod routes;
mod rules;
mod split;
mod ticket;
mod upstream;

pub use acme::{Acme, AcmeSettings, Certificate, CertificateState};
pub use activity::{Activity, Visit};
pub use authority::Authority;
pub use error::Error;
pub use files::Site;
pub use gateway::Gateway;
pub use records::{Finished, Requests};
pub use route::{Release, Route, Target};
pub use rules::Rules;
pub use split::{Canary, Figures, Tally, Threshold};
pub use upstream::{Away, Lease, Upstream};
