//! A Service's series, and what a namespace has used.

use std::collections::BTreeMap;

use axum::extract::Path;
use axum::{Extension, Json};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use setpoint_api::{Authenticated, Params, Problem};
use setpoint_engine::Caller;
use setpoint_machine::protocol::{Figures, FiguresQuery, Sample};
use setpoint_model::ObjectKey;
use setpoint_model::kinds::{NAMESPACES, Verb};

use crate::lines::cursor_at;
use crate::objects::SERVICES;
use crate::{Error, Paas};

const SECOND: u64 = 1_000_000_000;
const MAX_STEPS: u64 = 1500;
/// Without a step, the range is cut into at most about this many, each of whole minutes.
const USUAL_STEPS: u64 = 120;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct MetricsQuery {
    /// An hour before `until`, which is now, unless they are given.
    pub since: Option<Timestamp>,
    pub until: Option<Timestamp>,
    /// In seconds.
    pub step: Option<u32>,
    /// Only these instances, with commas between them.
    pub instance: Option<String>,
    /// Adds each instance's own series.
    pub by_instance: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct Metrics {
    pub since: Timestamp,
    pub until: Timestamp,
    pub step: u32,
    /// Oldest first. A step during which the machine took no sample has none.
    pub points: Vec<Point>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub instances: BTreeMap<String, Vec<Point>>,
}

/// `requests`, `statuses` and `bytes` are sums over the step, and the others its averages.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Point {
    /// The start of the step.
    pub time: Timestamp,
    /// How much of it was sampled.
    pub seconds: f64,
    pub instances: f64,
    /// In cores.
    pub cpu: f64,
    pub memory_bytes: u64,
    pub disk_bytes: u64,
    pub in_flight: f64,
    pub requests: u64,
    pub statuses: BTreeMap<u16, u64>,
    pub bytes: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub latency_ms: Option<Latency>,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Latency {
    pub p50: f64,
    pub p90: f64,
    pub p95: f64,
    pub p99: f64,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct UsageQuery {
    /// 30 days before `until`, which is now, unless they are given.
    pub since: Option<Timestamp>,
    pub until: Option<Timestamp>,
}

/// Services that have been deleted since count too.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Usage {
    pub since: Timestamp,
    pub until: Timestamp,
    pub cpu_seconds: f64,
    pub memory_byte_seconds: f64,
    pub disk_byte_seconds: f64,
    pub instance_seconds: f64,
    pub job_seconds: f64,
    pub build_seconds: f64,
    pub requests: u64,
    pub bytes: u64,
}

fn rounded(number: f64) -> f64 {
    (number * 1e4).round() / 1e4
}

impl Point {
    fn new(start: u64, millis: u64, figures: Figures) -> Self {
        let seconds = millis.max(1) as f64 / 1000.0;
        let latency = |share| Some(rounded(figures.latency_micros(share)? / 1000.0));
        let latencies = || {
            Some(Latency {
                p50: latency(0.5)?,
                p90: latency(0.9)?,
                p95: latency(0.95)?,
                p99: latency(0.99)?,
            })
        };
        Self {
            time: Timestamp::from_nanosecond(start.into()).unwrap_or_default(),
            seconds,
            instances: (figures.process_millis as f64 / 10.0 / seconds).round() / 100.0,
            cpu: rounded(figures.cpu_micros as f64 / 1e6 / seconds),
            memory_bytes: (figures.memory_byte_seconds / seconds) as u64,
            disk_bytes: (figures.disk_byte_seconds / seconds) as u64,
            in_flight: rounded(figures.in_flight_micros as f64 / 1e6 / seconds),
            requests: figures.requests(),
            bytes: figures.bytes,
            latency_ms: latencies(),
            statuses: figures.statuses,
        }
    }
}

fn range(
    since: Option<Timestamp>,
    until: Option<Timestamp>,
    usual_hours: i64,
) -> Result<(Timestamp, Timestamp), Error> {
    let until = until.unwrap_or_else(Timestamp::now);
    let usual = until.checked_sub(SignedDuration::from_hours(usual_hours));
    match since.or(usual.ok()) {
        Some(since) if since < until => Ok((since, until)),
        _ => Err(Error::Unreadable("since: it must be before until".into())),
    }
}

impl Paas {
    /// It takes `get` on the Service.
    pub async fn metrics(
        &self,
        caller: &Caller,
        namespace: &str,
        service: &str,
        query: &MetricsQuery,
    ) -> Result<Metrics, Error> {
        let service = (self.engine).get(caller, &ObjectKey::new(SERVICES, namespace, service))?;
        let (since, until) = range(query.since, query.until, 1)?;
        let length = (cursor_at(until) - cursor_at(since)).div_ceil(SECOND);
        let usual = length.div_ceil(USUAL_STEPS * 60).max(1) * 60;
        let step = query.step.unwrap_or(usual as u32);
        if step == 0 || length / u64::from(step) > MAX_STEPS {
            return Err(Error::Unreadable(format!(
                "step: a range has at most {MAX_STEPS} steps, so give at least {} seconds",
                length.div_ceil(MAX_STEPS).max(1)
            )));
        }
        let (names, nanos) = (query.instance.iter(), u64::from(step) * SECOND);
        let asked = FiguresQuery {
            uid: service.metadata().uid.clone(),
            since: cursor_at(since) / nanos * nanos,
            until: cursor_at(until),
            step: Some(nanos),
            names: names
                .flat_map(|it| it.split(','))
                .map(String::from)
                .collect(),
            by_name: query.by_instance,
        };
        let (mut points, mut instances) = (Vec::new(), BTreeMap::<_, Vec<_>>::new());
        for (start, sample) in self.samples(asked).await? {
            points.push(Point::new(start, sample.millis, sample.total()));
            for (name, figures) in sample.units.into_iter().filter(|it| !it.0.is_empty()) {
                // Its averages are over the time that it ran.
                let millis = Some(figures.process_millis).filter(|ran| *ran > 0);
                let point = Point::new(start, millis.unwrap_or(sample.millis), figures);
                instances.entry(name).or_default().push(point);
            }
        }
        Ok(Metrics {
            since,
            until,
            step,
            points,
            instances,
        })
    }

    /// It takes `list` on the namespace's Services.
    pub async fn usage(
        &self,
        caller: &Caller,
        namespace: &str,
        query: &UsageQuery,
    ) -> Result<Usage, Error> {
        let (engine, catalog) = (&self.engine, self.engine.catalog());
        engine.authorize(caller, Verb::List, catalog.kind(SERVICES)?, namespace)?;
        let key = ObjectKey::new(NAMESPACES, "", namespace);
        let uid = engine.get(&Caller::system(), &key)?.metadata().uid.clone();
        let (since, until) = range(query.since, query.until, 30 * 24)?;
        let asked = FiguresQuery {
            uid,
            since: cursor_at(since),
            until: cursor_at(until),
            ..FiguresQuery::default()
        };
        let sample = self.samples(asked).await?.pop();
        let total = sample.unwrap_or_default().1.total();
        Ok(Usage {
            since,
            until,
            cpu_seconds: total.cpu_micros as f64 / 1e6,
            memory_byte_seconds: total.memory_byte_seconds,
            disk_byte_seconds: total.disk_byte_seconds,
            instance_seconds: total.process_millis as f64 / 1e3,
            job_seconds: total.task_millis as f64 / 1e3,
            build_seconds: total.build_millis as f64 / 1e3,
            requests: total.requests(),
            bytes: total.bytes,
        })
    }

    async fn samples(&self, query: FiguresQuery) -> Result<Vec<(u64, Sample)>, Error> {
        match self.machine.figures(query).await {
            Err(setpoint_machine::Error::Invalid(why)) => Err(Error::Unreadable(why)),
            samples => Ok(samples?),
        }
    }
}

pub async fn get_metrics(
    Extension(paas): Extension<Paas>,
    Authenticated(caller): Authenticated,
    Path((namespace, name)): Path<(String, String)>,
    Params(query): Params<MetricsQuery>,
) -> Result<Json<Metrics>, Problem> {
    let metrics = paas.metrics(&caller, &namespace, &name, &query);
    Ok(Json(metrics.await?))
}

pub async fn get_usage(
    Extension(paas): Extension<Paas>,
    Authenticated(caller): Authenticated,
    Path(namespace): Path<String>,
    Params(query): Params<UsageQuery>,
) -> Result<Json<Usage>, Problem> {
    Ok(Json(paas.usage(&caller, &namespace, &query).await?))
}
