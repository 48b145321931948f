//! A policy that misbehaves as `settings.mode` says. What it has to tell comes as a denial.

use setpoint_sdk::prelude::*;
use unruly::{Mode, Settings, act};

#[policy]
fn review(request: Review<Settings>) -> Result<Verdict, Failure> {
    Ok(match act(request.settings.mode)? {
        Some(text) => Verdict::deny("spec", text),
        None if request.settings.mode == Mode::Garbage => Verdict::Deny(Vec::new()),
        None => Verdict::allow(),
    })
}
