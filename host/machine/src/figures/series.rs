//! Samples on disk: the latest as they were taken, and for much longer the sum of each hour.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::path::Path;

use parking_lot::Mutex;

use crate::error::{Error, Result};
use crate::log::{Stream, cursor};
use crate::protocol::{FiguresQuery, Sample};

const HOUR: u64 = 3_600_000_000_000;
const SAMPLES: usize = 0;
const HOURS: usize = 1;
const BOUNDS: [u64; 2] = [16 << 20, 4 << 20];
/// Of one unit in one step. More would not fit a message of the socket.
const MAX_CELLS: usize = 10_000;

/// None once it is closed.
pub struct Series(Mutex<Option<[Stream; 2]>>);

fn end_of_hour(time: u64) -> u64 {
    time.div_ceil(HOUR) * HOUR
}

impl Series {
    pub fn open(folder: &Path) -> Self {
        let tiers = ["samples", "hours"].map(|name| Stream::open(folder.join(name)));
        Self(Mutex::new(Some(tiers)))
    }

    pub fn close(&self) {
        *self.0.lock() = None;
    }

    /// The first and the last time of each tier.
    fn extents(&self) -> [(u64, u64); 2] {
        let tiers = self.0.lock();
        let extent = |tier: &Stream| (tier.first(), tier.last);
        (tiers.as_ref()).map_or_else(Default::default, |all| all.each_ref().map(extent))
    }

    pub fn record(&self, now: u64, sample: &Sample) {
        let [(_, last), (_, summed)] = self.extents();
        // Summed from the disk, so that a restart within the hour loses nothing.
        let hour = end_of_hour(last);
        if now > hour && hour > summed {
            let mut sum = Sample::default();
            self.each(SAMPLES, hour - HOUR + 1..=hour, |_, sample| {
                sum.millis += sample.millis;
                for (name, figures) in sample.units {
                    sum.units.entry(name).or_default().add(&figures);
                }
            });
            self.append(HOURS, hour, &sum);
        }
        self.append(SAMPLES, now.max(last + 1), sample);
    }

    fn append(&self, tier: usize, time: u64, sample: &Sample) {
        if let (Some(tiers), Ok(json)) = (&mut *self.0.lock(), serde_json::to_string(sample)) {
            let line = format!("{time:016x}{json}\n");
            _ = tiers[tier].append(time..=time, line.as_bytes(), BOUNDS[tier]);
        }
    }

    fn each(&self, tier: usize, times: RangeInclusive<u64>, mut visit: impl FnMut(u64, Sample)) {
        let holding = (self.0.lock().as_ref()).map(|tiers| tiers[tier].holding(&times));
        let ((folder, segments), mut file) = (holding.unwrap_or_default(), Vec::new());
        for segment in segments {
            segment.read(&folder, &mut file);
            for line in file.split(|byte| *byte == b'\n') {
                if let Some(time) = cursor(line).filter(|time| times.contains(time))
                    && let Ok(sample) = serde_json::from_slice(&line[16..])
                {
                    visit(time, sample);
                }
            }
        }
    }

    /// The steps that have a sample, by their start.
    pub fn read(&self, query: &FiguresQuery) -> Result<Vec<(u64, Sample)>> {
        let [(first, _), (first_hour, last_hour)] = self.extents();
        let has_older_hours = (1..first).contains(&first_hour);
        let seam = u64::from(has_older_hours) * end_of_hour(first).min(last_hour);
        let mut steps = BTreeMap::<u64, Sample>::new();
        let mut add = |time: u64, sample: Sample| {
            let start = query.step.map(|step| (time - 1) / step.max(1) * step);
            let step = steps.entry(start.unwrap_or(query.since)).or_default();
            step.millis += sample.millis;
            for (name, figures) in sample.units {
                if query.names.is_empty() || query.names.contains(&name) {
                    let name = if query.by_name { name } else { String::new() };
                    step.units.entry(name).or_default().add(&figures);
                }
            }
        };
        let since = query.since.saturating_add(1);
        self.each(HOURS, since..=query.until.min(seam), &mut add);
        self.each(SAMPLES, since.max(seam + 1)..=query.until, &mut add);
        if steps.values().map(|it| it.units.len()).sum::<usize>() > MAX_CELLS {
            return Err(Error::Invalid(format!(
                "that is more than {MAX_CELLS} points: ask for a longer step, a shorter range or fewer instances"
            )));
        }
        Ok(steps.into_iter().collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::protocol::Figures;

    #[test]
    fn sums_stay_exact_across_restarts_and_when_old_samples_have_gone() {
        let folder = tempfile::tempdir().unwrap();
        let mut figures = Figures::default();
        figures.cpu_micros = 1;
        // So large that 40 hours of them are more than is kept.
        let units = BTreeMap::from([("x".repeat(30_000), figures)]);
        let sample = Sample { millis: 1, units };
        let mut series = Series::open(folder.path());
        for count in 1..=800 {
            series.record(1000 * HOUR + count * HOUR / 20, &sample);
            if count % 333 == 0 {
                series = Series::open(folder.path());
            }
        }
        assert!(series.extents()[SAMPLES].0 > 1005 * HOUR);
        let query = FiguresQuery {
            until: u64::MAX,
            step: Some(HOUR),
            ..FiguresQuery::default()
        };
        let steps = series.read(&query).unwrap();
        let sums = steps.iter().map(|(_, step)| step.total().cpu_micros);
        assert_eq!(Vec::from_iter(sums), [20; 40]);
    }
}
