//! The recent load of the releases that a driver has asked about.

use std::collections::{BTreeMap, VecDeque};

use crate::protocol::Load;

/// A little more than a quarter of an hour, in milliseconds.
const KEPT: u64 = 1_000_000;
/// A release is forgotten when nobody has asked for so long. An object on the machine is looked at more often.
const INTEREST: u64 = 2 * KEPT;

#[derive(Default)]
pub struct Loads(BTreeMap<String, Recent>);

#[derive(Default)]
struct Recent {
    asked_at: u64,
    /// What the last announcement was about.
    told: Load,
    samples: VecDeque<Load>,
}

impl Loads {
    pub fn of(&mut self, release: &str, now: u64) -> Vec<Load> {
        let recent = self.0.entry(release.into()).or_default();
        recent.asked_at = now;
        recent.samples.iter().copied().collect()
    }

    /// Returns the releases whose load is no longer about what it was.
    pub fn record(&mut self, now: u64, loads: &BTreeMap<String, Load>) -> Vec<String> {
        self.0.retain(|_, recent| now < recent.asked_at + INTEREST);
        let mut changed = Vec::new();
        for (release, Recent { told, samples, .. }) in &mut self.0 {
            let Some(load) = loads.get(release) else {
                continue;
            };
            samples.retain(|old| now < old.at + KEPT);
            samples.push_back(*load);
            let differs =
                |new: f64, old: f64, noise: f64| (new - old).abs() > noise.max(old / 20.0);
            if load.processes != told.processes
                || differs(load.cpu, told.cpu, 0.005)
                || differs(load.memory, told.memory, 0.001)
                || differs(load.in_flight, told.in_flight, 0.05)
            {
                *told = *load;
                changed.push(release.clone());
            }
        }
        changed
    }
}
