//! The door that knows Services and Deploys: the git remote, logs and a deploy's progress.

mod cancel;
mod diagnose;
mod door;
mod drains;
mod error;
mod excerpt;
mod exec;
mod figures;
mod git;
mod hooks;
mod jobs;
mod lines;
mod logs;
mod network;
mod objects;
mod previews;
mod progress;
mod streaming;

pub use diagnose::Diagnosis;
pub use excerpt::{Excerpt, MAX_LINES, NOTICE};
pub use figures::{Latency, Metrics, MetricsQuery, Point, Usage, UsageQuery};
pub use hooks::deploy_by_hook;
pub use lines::{Line, Request, Source};
pub use logs::{LogPage, LogQuery};
pub use network::NETWORK_RULES;
pub use {door::Paas, error::Error, git::NO_WAIT};
