//! Clocks, waits and percentiles.

use std::time::{Duration, Instant};

use crate::Result;

/// Nothing waits longer, unless the run is about to fail.
const PATIENCE: Duration = Duration::from_secs(180);

#[derive(Default)]
pub struct Samples(Vec<Duration>);

impl Samples {
    pub fn push(&mut self, sample: Duration) {
        self.0.push(sample);
    }

    /// By nearest rank.
    pub fn percentile(&mut self, percent: usize) -> Duration {
        self.0.sort_unstable();
        self.0[(self.0.len() * percent).div_ceil(100) - 1]
    }

    pub fn median(&mut self) -> Duration {
        self.percentile(50)
    }

    pub fn worst(&mut self) -> Duration {
        self.percentile(100)
    }
}

pub fn millis(time: Duration) -> f64 {
    time.as_secs_f64() * 1e3
}

pub async fn in_time<T>(what: &str, work: impl Future<Output = Result<T>>) -> Result<T> {
    let outcome = tokio::time::timeout(PATIENCE, work).await;
    outcome.map_err(|_| format!("gave up waiting for {what}"))?
}

/// Tries until there is no error. The pauses add at most 1 ms or 1%, and a tick of the timer, to the wait.
pub async fn retry<T>(what: &str, mut attempt: impl AsyncFnMut() -> Result<T>) -> Result<T> {
    let started = Instant::now();
    loop {
        match in_time(what, attempt()).await {
            Ok(value) => return Ok(value),
            Err(error) if started.elapsed() > PATIENCE => {
                return Err(format!("gave up waiting for {what}: {error}").into());
            }
            Err(_) => {
                tokio::time::sleep((started.elapsed() / 100).max(Duration::from_millis(1))).await
            }
        }
    }
}

/// The median microseconds of calls made one after another, after a tenth as many to warm up.
pub async fn call_time(count: usize, mut call: impl AsyncFnMut() -> Result) -> Result<f64> {
    in_time("the calls", async {
        for _ in 0..count / 10 {
            call().await?;
        }
        let mut samples = Samples::default();
        for _ in 0..count {
            let started = Instant::now();
            call().await?;
            samples.push(started.elapsed());
        }
        Ok(millis(samples.median()) * 1e3)
    })
    .await
}
