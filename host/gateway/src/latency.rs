//! A histogram of times, true to within a sixteenth.

use std::time::Duration;

/// Each doubling has eight buckets, up to 2³² microseconds.
const BUCKETS: usize = 240;

pub(crate) struct Latencies([u64; BUCKETS]);

impl Default for Latencies {
    fn default() -> Self {
        Self([0; BUCKETS])
    }
}

impl Latencies {
    pub fn add(&mut self, time: Duration) {
        let micros = u32::try_from(time.as_micros()).unwrap_or(u32::MAX);
        let shift = (micros | 8).ilog2() - 3;
        self.0[(shift * 8 + (micros >> shift)) as usize] += 1;
    }

    /// By nearest rank. Zero when there are no times.
    pub fn percentile(&self, percent: u64) -> Duration {
        let mut left = (self.0.iter().sum::<u64>() * percent).div_ceil(100);
        let reaches = |count: &u64| {
            left = left.saturating_sub(*count);
            left == 0
        };
        let bucket = self.0.iter().position(reaches).unwrap_or(0) as u64;
        let shift = (bucket / 8).saturating_sub(1);
        Duration::from_micros(((bucket - shift * 8) << shift) + (1 << shift) / 2)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_time_is_read_back_to_within_a_sixteenth() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let micros = u64::from(random.u32(..) >> random.u32(..32));
            let mut latencies = Latencies::default();
            (0..98).for_each(|_| latencies.add(Duration::from_micros(micros)));
            latencies.add(Duration::ZERO);
            latencies.add(Duration::MAX);
            let read = latencies.percentile(99).as_micros() as u64;
            assert!(read.abs_diff(micros) <= micros / 16, "{micros} {read}");
        }
    }
}
