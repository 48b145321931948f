//! From source to a running HTTPS service, and keeping it so.

mod deploys;
mod examples;
mod failures;
mod gateway;
mod isolation;
mod logs;
mod processes;
mod pushing;
mod rig;
mod up;
