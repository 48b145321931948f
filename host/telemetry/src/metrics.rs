//! The process's metrics. A label that is counted by is a `&'static str`, so no client can add a series.

use std::hash::Hash;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use prometheus_client::encoding::{EncodeLabelSet, text};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

const SECONDS: [f64; 16] = [
    0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5,
    10.0, 60.0,
];

pub static METRICS: LazyLock<Metrics> = LazyLock::new(|| Metrics {
    requests: durations(),
    commits: durations(),
    group_sizes: Histogram::new(exponential_buckets(1.0, 2.0, 9)),
    verdicts: Family::default(),
    plugin_calls: durations(),
    passes: durations(),
});

pub struct Metrics {
    requests: Family<Request, Histogram>,
    commits: Family<Outcome, Histogram>,
    group_sizes: Histogram,
    verdicts: Family<Outcome, Counter>,
    plugin_calls: Family<Call, Histogram>,
    passes: Family<Outcome, Histogram>,
}

#[derive(Clone, Debug, Hash, PartialEq, Eq, EncodeLabelSet)]
struct Request {
    method: &'static str,
    route: &'static str,
    status: u16,
}

#[derive(Clone, Debug, Hash, PartialEq, Eq, EncodeLabelSet)]
struct Call {
    call: &'static str,
    result: &'static str,
}

#[derive(Clone, Debug, Hash, PartialEq, Eq, EncodeLabelSet)]
struct Outcome {
    result: &'static str,
}

/// What is read at a scrape, instead of being counted as it happens.
pub struct Readings {
    pub objects: Vec<(Arc<str>, usize)>,
    pub revision: i64,
    pub watches: usize,
    pub backlog: usize,
    pub resident_bytes: Option<u64>,
}

fn durations<L: Clone + Hash + Eq>() -> Family<L, Histogram> {
    Family::new_with_constructor(|| Histogram::new(SECONDS))
}

impl Metrics {
    pub fn request(&self, method: &'static str, route: &'static str, status: u16, took: Duration) {
        let labels = Request {
            method,
            route,
            status,
        };
        let series = self.requests.get_or_create(&labels);
        series.observe(took.as_secs_f64());
    }

    /// One sync, for a group of this many changes.
    pub fn commit(&self, result: &'static str, changes: usize, took: Duration) {
        let series = self.commits.get_or_create(&Outcome { result });
        series.observe(took.as_secs_f64());
        self.group_sizes.observe(changes as f64);
    }

    pub fn verdict(&self, result: &'static str) {
        self.verdicts.get_or_create(&Outcome { result }).inc();
    }

    pub fn plugin_call(&self, call: &'static str, result: &'static str, took: Duration) {
        let series = self.plugin_calls.get_or_create(&Call { call, result });
        series.observe(took.as_secs_f64());
    }

    pub fn pass(&self, result: &'static str, took: Duration) {
        let series = self.passes.get_or_create(&Outcome { result });
        series.observe(took.as_secs_f64());
    }

    /// In the OpenMetrics text format.
    pub fn render(&self, readings: Readings) -> String {
        let mut all = Registry::default();
        if let Some(bytes) = readings.resident_bytes {
            all.register(
                "process_resident_memory_bytes",
                "Resident memory of the control plane",
                ConstGauge::new(bytes as i64),
            );
        }
        let ours = all.sub_registry_with_prefix("setpoint");
        ours.register(
            "http_request_duration_seconds",
            "Time from a request to the start of its answer",
            self.requests.clone(),
        );
        ours.register(
            "commit_duration_seconds",
            "Time to write and sync one group of changes",
            self.commits.clone(),
        );
        ours.register(
            "commit_group_size",
            "Changes that shared one sync",
            self.group_sizes.clone(),
        );
        ours.register(
            "policy_verdicts",
            "What policies said of writes",
            self.verdicts.clone(),
        );
        ours.register(
            "plugin_call_duration_seconds",
            "Time of one call into a plugin",
            self.plugin_calls.clone(),
        );
        ours.register(
            "pass_duration_seconds",
            "Time of one pass of the loop over one object",
            self.passes.clone(),
        );
        let objects = Family::<[(&str, String); 1], Gauge>::default();
        for (resource, count) in readings.objects {
            let labels = [("resource", resource.to_string())];
            objects.get_or_create(&labels).set(count as i64);
        }
        ours.register("objects", "Stored objects", objects);
        for (name, help, value) in [
            ("revision", "The newest revision", readings.revision),
            ("watches", "Open watches", readings.watches as i64),
            (
                "backlog",
                "Objects that wait for a pass",
                readings.backlog as i64,
            ),
        ] {
            ours.register(name, help, ConstGauge::new(value));
        }
        let mut page = String::new();
        text::encode(&mut page, &all).expect("a string takes any text");
        page
    }
}
