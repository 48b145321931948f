//! One-shot workflows. A Run is checked whole when it is created, and then has its steps done once, in order.
//! All that is known of one is in its object, so the executor can stop anywhere.

mod call;
mod choices;
mod control;
mod errand;
mod executor;
mod preflight;
mod record;
mod references;
mod secrecy;
mod settings;
mod step;
mod template;

use tokio_util::task::TaskTracker;

pub use {
    control::{Answer, Choice},
    errand::{Applied, Errand, Reply},
};

use crate::shares::Shares;

#[derive(Default)]
pub(crate) struct Workflows {
    runs: TaskTracker,
    /// Calls to actions. The rest of the sandbox is left to other namespaces.
    calls: Shares<8>,
    checks: Shares<2>,
}
