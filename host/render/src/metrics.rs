//! The machine's figures, as Render's time series.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use paas_kinds::Quantity;
use paas_kinds::render::instance_id;
use serde::Deserialize;
use serde_json::{Value, json};
use setpoint_paas::{Metrics, MetricsQuery, Point};
use setpoint_store::Entry;

use crate::call::{Call, Sort, document};
use crate::reply::{Refusal, Reply, Result};
use crate::services::service_id;

const MAX_RESOURCES: usize = 100;
/// A longer range gets longer steps than it asked for.
const MAX_STEPS: f64 = 1400.0;
const MEGABYTE: f64 = (1 << 20) as f64;
/// What an instance has when its Service sets no limit.
const USUAL_MEMORY: f64 = (2_u64 << 30) as f64;

struct Series {
    label: Option<(&'static str, String)>,
    values: Vec<(Timestamp, f64)>,
}

impl Series {
    fn of(points: &[Point], value: impl Fn(&Point) -> Option<f64>) -> Self {
        let values = points.iter().filter_map(|it| Some((it.time, value(it)?)));
        Self {
            label: None,
            values: values.collect(),
        }
    }

    fn labelled(self, field: &'static str, value: impl ToString) -> Self {
        let label = Some((field, value.to_string()));
        Self { label, ..self }
    }
}

/// What was asked beside the services and the time.
struct Options {
    instances: Vec<String>,
    aggregate: Option<fn(&[f64]) -> f64>,
    by_status: bool,
    quantiles: Vec<f64>,
}

impl Options {
    fn take(call: &mut Call, metric: &str) -> Result<Self> {
        let query = &mut call.query;
        let mut list = |name, is_taken: bool| match is_taken {
            true => query.list(name),
            false => Vec::new(),
        };
        let is_of_instances = metric.starts_with("cpu") || metric.starts_with("memory");
        let instances = list("instance", is_of_instances);
        let method = list("aggregationMethod", is_of_instances).pop();
        let aggregate: Option<fn(&[f64]) -> f64> = match method.as_deref() {
            None => None,
            Some("AVG") => Some(|all| all.iter().sum::<f64>() / all.len() as f64),
            Some("MAX") => Some(|all| all.iter().copied().fold(f64::MIN, f64::max)),
            Some("MIN") => Some(|all| all.iter().copied().fold(f64::MAX, f64::min)),
            Some(_) => return Err(Refusal::invalid("aggregationMethod is AVG, MAX or MIN")),
        };
        let by = list("aggregateBy", metric == "http-requests").pop();
        let places = [list("host", true), list("path", true)].concat();
        if !places.is_empty() || by.as_ref().is_some_and(|by| by != "statusCode") {
            return Err(Refusal::invalid(
                "figures are kept by status, and not by host or path: filter /logs by those",
            ));
        }
        let quantile = |text: &String| {
            let kept = text.parse().ok();
            let kept = kept.filter(|it| [0.5, 0.9, 0.95, 0.99].contains(it));
            kept.ok_or_else(|| Refusal::invalid("quantile must be 0.5, 0.9, 0.95 or 0.99"))
        };
        let given = list("quantile", metric == "http-latency");
        let mut quantiles = given.iter().map(quantile).collect::<Result<Vec<f64>>>()?;
        if quantiles.is_empty() {
            quantiles.push(0.95);
        }
        Ok(Self {
            instances,
            aggregate,
            by_status: by.is_some(),
            quantiles,
        })
    }

    fn by_instance(&self, id: &str, metrics: &Metrics, value: fn(&Point) -> f64) -> Vec<Series> {
        let named =
            (metrics.instances.iter()).map(|(name, points)| (instance_id(id, name), points));
        let wanted =
            named.filter(|(id, _)| self.instances.is_empty() || self.instances.contains(id));
        let each = wanted
            .map(|(id, points)| Series::of(points, |it| Some(value(it))).labelled("instance", id));
        let Some(aggregate) = self.aggregate else {
            return each.collect();
        };
        let mut steps = BTreeMap::<_, Vec<_>>::new();
        for (time, value) in each.flat_map(|series| series.values) {
            steps.entry(time).or_default().push(value);
        }
        let values = steps.iter().map(|(time, all)| (*time, aggregate(all)));
        vec![Series {
            label: None,
            values: values.collect(),
        }]
    }
}

fn amount(quantity: &Value) -> Option<f64> {
    Some(Quantity::deserialize(quantity).ok()?.millis() as f64 / 1000.0)
}

/// A metric's unit and series. A limit, a target or a capacity is today's, at every step that was sampled.
fn series(
    call: &Call,
    (metric, options): (&str, &Options),
    service: &Entry,
    metrics: &Metrics,
) -> (&'static str, Vec<Series>) {
    let (spec, points) = (document(service)["spec"].take(), &metrics.points);
    let one = |value: fn(&Point) -> f64| vec![Series::of(points, |it| Some(value(it)))];
    let level = |value: Option<f64>| vec![Series::of(points, |_| value)];
    let share = |field: &str, of: f64| Some(spec["autoscaling"][field].as_f64()? / 100.0 * of);
    let cores = amount(&spec["resources"]["cpu"]);
    let memory = amount(&spec["resources"]["memory"]).unwrap_or(USUAL_MEMORY);
    let each = |value| options.by_instance(&service_id(service), metrics, value);
    let disk = spec["disk"]["name"].as_str().and_then(|name| {
        let key = Sort::DISK.key(service.key.namespace(), name);
        call.engine().store().get(&key)
    });
    match metric {
        "cpu" => ("cpu", each(|it| it.cpu)),
        "cpu-limit" => ("cpu", level(cores)),
        "cpu-target" => ("cpu", level(share("cpuPercent", cores.unwrap_or(1.0)))),
        "memory" => ("bytes", each(|it| it.memory_bytes as f64)),
        "memory-limit" => ("bytes", level(Some(memory))),
        "memory-target" => ("bytes", level(share("memoryPercent", memory))),
        "instance-count" => ("unitless", one(|it| it.instances)),
        "disk-usage" if disk.is_none() => ("bytes", Vec::new()),
        "disk-usage" => ("bytes", one(|it| it.disk_bytes as f64)),
        "disk-capacity" => {
            let size = disk.and_then(|disk| amount(&document(&disk)["spec"]["size"]));
            ("bytes", level(size))
        }
        "http-requests" if options.by_status => {
            let seen = BTreeSet::from_iter(points.iter().flat_map(|it| it.statuses.keys()));
            let of = |status: &u16| {
                let count = |it: &Point| Some(*it.statuses.get(status).unwrap_or(&0) as f64);
                Series::of(points, count).labelled("statusCode", status)
            };
            ("unitless", seen.into_iter().map(of).collect())
        }
        "http-requests" => ("unitless", one(|it| it.requests as f64)),
        "http-latency" => {
            let of = |quantile: &f64| {
                let latency = |it: &Point| {
                    it.latency_ms.map(|latency| match *quantile {
                        0.5 => latency.p50,
                        0.9 => latency.p90,
                        0.95 => latency.p95,
                        _ => latency.p99,
                    })
                };
                Series::of(points, latency).labelled("quantile", quantile)
            };
            ("ms", options.quantiles.iter().map(of).collect())
        }
        _ => ("mb", one(|it| it.bytes as f64 / MEGABYTE)),
    }
}

pub async fn get(mut call: Call) -> Result {
    let metric = call.parts.uri.path().rsplit('/').next();
    let metric = metric.unwrap_or_default().to_owned();
    let options = Options::take(&mut call, &metric)?;
    let mut ids = [call.query.list("resource"), call.query.list("service")].concat();
    if ids.is_empty() {
        let owners = options
            .instances
            .iter()
            .filter_map(|it| it.rsplit_once('-'));
        ids.extend(owners.map(|(service, _)| service.to_owned()));
    }
    let ids = BTreeSet::from_iter(ids);
    let (since, until) = call.query.period()?;
    let step = call.query.one::<f64>("resolutionSeconds")?.unwrap_or(60.0);
    call.query.finish()?;
    if !(1..=MAX_RESOURCES).contains(&ids.len()) || !(1.0..1e9).contains(&step) {
        return Err(Refusal::invalid(format!(
            "give 1 to {MAX_RESOURCES} services in resource, and a resolutionSeconds of at least 1"
        )));
    }
    let least = until.duration_since(since).as_secs_f64() / MAX_STEPS;
    let query = MetricsQuery {
        since: Some(since),
        until: Some(until),
        step: Some(step.max(least).ceil() as u32),
        instance: None,
        by_instance: metric == "cpu" || metric == "memory",
    };
    let mut shown = Vec::new();
    for id in ids {
        let service = call.find(Sort::SERVICE, &id).await?;
        let (namespace, name) = (service.key.namespace(), service.key.name());
        let metrics = (call.door.paas).metrics(&call.caller, namespace, name, &query);
        let metrics = metrics.await?;
        let (unit, all) = series(&call, (&metric, &options), &service, &metrics);
        for Series { label, values } in all.into_iter().filter(|it| !it.values.is_empty()) {
            if metric == "bandwidth-sources" {
                let point = |(time, value): &(Timestamp, f64)| json!({"timestamp": time.as_second(), "value": value});
                shown.extend(["total", "http"].map(|source| {
                    let values = Vec::from_iter(values.iter().map(point));
                    json!({"labels": {"resource": id, "trafficSource": source}, "values": values})
                }));
                continue;
            }
            let labels = [("resource", id.clone()), ("service", id.clone())];
            let labels = labels.into_iter().chain(label);
            let values = values.into_iter();
            shown.push(json!({
                "labels": Vec::from_iter(labels.map(|(field, value)| json!({"field": field, "value": value}))),
                "values": Vec::from_iter(values.map(|(time, value)| json!({"timestamp": time, "value": value, "unit": unit}))),
                "unit": unit,
            }));
        }
    }
    Reply::ok(match metric.as_str() {
        "bandwidth-sources" => json!({"data": shown}),
        _ => json!(shown),
    })
}
