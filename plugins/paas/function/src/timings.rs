//! How long each phase of a Deploy took.

use paas_kinds::{Phase, Timing};

use crate::pass::Pass;

/// In milliseconds since 1970.
pub fn start_of(timing: &Timing) -> Option<u64> {
    let start: jiff::Timestamp = timing.started_at.parse().ok()?;
    start.as_millisecond().try_into().ok()
}

impl Pass<'_> {
    pub fn time_phases(&mut self) {
        let timestamp = self.timestamp();
        for status in self.history.deploys.iter_mut().map(|it| &mut it.status) {
            if let Some(open) = status
                .timings
                .last_mut()
                .filter(|it| it.milliseconds.is_none())
            {
                if open.phase == status.phase {
                    continue;
                }
                open.milliseconds =
                    Some(self.now.saturating_sub(start_of(open).unwrap_or(self.now)));
            }
            if status.phase.is_unfinished() || status.phase == Phase::Live {
                status.timings.push(Timing {
                    phase: status.phase,
                    started_at: timestamp.clone(),
                    milliseconds: None,
                });
            }
        }
    }
}
