//! Drivers against outside systems: a small REST server that fails on cue, a folder, and PowerDNS.

mod crashes;
mod files;
mod grants;
mod lifecycle;
mod load;
mod ownership;
mod powerdns;
mod rest;
pub mod rig;
mod secrets;
